# SPDX-License-Identifier: GPL-2.0-or-later
# A mistake in the agent's settings is found before it starts, and its place is named.
# shellcheck shell=bash source=tests/cli/lib.sh
. "$ROOT/tests/cli/lib.sh"

# refused MESSAGE LINE...
refused() {
	printf '%s\n' "${@:2}" >agent.conf
	expect_failure 2 "$1" "$CANOPY" agent --check --config agent.conf
}

"$CANOPY" agent --check --config "$ROOT/scripts/systemd/agent.conf"
sed 's/^#\([a-z]\)/\1/' "$ROOT/scripts/systemd/agent.conf" >every.conf
"$CANOPY" agent --check --config every.conf

refused "agent.conf:3: unknown option '--frq" '# a comment' '' 'frq = 5'
refused 'agent.conf:1: expected NAME = VALUE' 'freq 5'
refused 'agent.conf:1: store has no value' 'store ='
refused 'agent.conf:1: --every' 'every = soon'
refused 'around the whole value' 'host = "a" b'
refused 'with nothing over' 'detail = 7s # a comment' 'every = "10s" # another'
refused 'no such table: a #b' "dataset = 'SELECT * FROM [a #b]'"
refused 'one file cannot name another' 'config = agent.conf'
refused 'freq must be from 1' 'freq = 0'
refused 'with nothing over' 'detail = 7s'
refused 'interval must be' 'interval = 2h'
refused 'when' 'when = slow'
refused 'no such table' 'dataset = SELECT * FROM nowhere'
refused 'called disk-time already' 'dataset = disk-time' 'dataset = disk-time'
refused 'detail is 0' 'detail = 0' 'dataset = disk-time'

# The command line wins, and a file may be saved as on Windows.
printf '\xef\xbb\xbfdetail = 7s\r\n\t every=10s \r\n' >agent.conf
expect_failure 2 'with nothing over' "$CANOPY" agent --check --config agent.conf
"$CANOPY" agent --check --detail 5s --config agent.conf
pass

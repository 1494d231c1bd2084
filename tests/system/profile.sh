# SPDX-License-Identifier: GPL-2.0-or-later
# Profiles and comparisons of real recordings agree with what the workload measured.
# quick: 6.1
# shellcheck shell=bash source=tests/cli/lib.sh
# shellcheck disable=SC2016 # The dollars are the guest's and jq's.
. "$ROOT/tests/cli/lib.sh"

guest -c 'set -e
	insmod $KO events=none
	record() { $CANOPY record -o $1.canopy --freq 499 -- $WORKLOADS/endpoints 30 $2 $3 >$1.spent; }
	record base 10 20
	record hash 40 20
	record sleep 10 150
	$CANOPY flame --wall --only-command --folded -- $WORKLOADS/endpoints 2 10 100 >live.folded'
read -r render hash sleep <base.spent

# weight REGEX OPTION...: of the base recording's stacks that match.
weight() {
	"$CANOPY" flame base.canopy --folded --weights --comm endpoints "${@:2}" |
		awk -v pattern="$1" '$0 ~ pattern { sum += $NF } END { printf "%.0f", sum }'
}

# An emulated CPU misses ticks whenever its host is busy, which is allowed for only on average.
on_cpu=$(($(weight 'main;render_page') + $(weight 'main;hash_password')))
assert_within "$on_cpu" $((render + hash)) 50 'the time on the CPU'
assert_within "$((1000 * $(weight 'main;render_page') / on_cpu))" "$((1000 * render / (render + hash)))" 20 "render_page's share"
assert_within "$(weight 'main;await_database;.*nanosleep' --off-cpu)" "$sleep" 15 'the time asleep'
assert_ge "$(weight 'do_nanosleep;.woken by timer' --off-cpu --wakers)" $((30 * 19000000))
assert_eq "$(weight ';__schedule' --off-cpu --focus await_database --ignore 'runnable')" 0

"$CANOPY" explain base.canopy --request command --json >command.json
assert_within "$(weight . --wall --only-command)" "$(jq '.requests[0].duration_ns' command.json)" 10 'the wall time'
assert_grep '^endpoints;.*main;await_database;.*do_nanosleep [0-9]+$' live.folded
refute grep -vE ' [0-9]+$' live.folded
refute grep -vE '^(endpoints|canopy-read);' live.folded

assert_eq "$(weight hash_password --name 'GET /render') $(weight render_page --label tier=paid)" '0 0'
assert_eq "$(weight render_page --name 'GET /render')" "$(weight render_page)"
id=$("$CANOPY" explain base.canopy --name 'GET /login' --slowest 1 --json | jq -r '.requests[0].id')
assert_ge "$(weight await_database --off-cpu --request "$id")" 19000000
assert_le "$(weight await_database --off-cpu --request "$id")" $((sleep - 29 * 19000000))

"$CANOPY" diff base.canopy hash.canopy --only-command --only stacks --json >hash.json
assert_jq '.changes[0] | .name == "hash_password" and .significant and (.unit | endswith("/run"))' hash.json
"$CANOPY" diff base.canopy sleep.canopy --off-cpu --only-command --only stacks --json >waits.json
assert_jq '.changes[0] | .name == "do_nanosleep" and .significant' waits.json
expect_failure 3 'rose by' "$CANOPY" diff base.canopy sleep.canopy --fail-above 50%
"$CANOPY" diff base.canopy sleep.canopy --json >sleep.json
assert_jq '(.changes[0] | .name == "timer" and .request == "GET /login" and .significant and (.change - 13e7 | fabs) < 2e7) and
	any(.changes[]; .kind == "syscall" and .name == "clock_nanosleep" and .significant) and
	any(.changes[]; .kind == "run-queue")' sleep.json
"$CANOPY" diff base.canopy --after-where tier=paid --before-where tier=free --only stacks --json >tiers.json
assert_jq '[.changes[] | select(.significant and .measure == "self") | [.name, .before > 0, .after > 0]] |
	contains([["render_page", true, false], ["hash_password", false, true]])' tiers.json
"$CANOPY" diff base.canopy base.canopy --fail-above 0% >/dev/null
pass

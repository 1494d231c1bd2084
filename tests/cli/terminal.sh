# SPDX-License-Identifier: GPL-2.0-or-later
# Names that a traced process chooses reach a terminal only as plain, valid text.
# shellcheck shell=bash source=tests/cli/lib.sh
. "$ROOT/tests/cli/lib.sh"
need script iconv

# An escape, a bell, a C1 control, a right-to-left override and a stray byte.
odd=$'w\e[1m\a\xc2\x9b\xe2\x80\xae\xff'

# shows ARGUMENT...: the name's start is there, spelt out.
shows() {
	local command=("$CANOPY" "$@")

	NO_COLOR=1 SHELL=$BASH script -qc "${command[*]@Q}" /dev/null </dev/null >screen
	# The reader itself clears its line of progress.
	sed -i 's/\r\x1b\[K//g' screen
	assert_grep 'w\\(x1b|u001b)\[1m' screen
	iconv -f UTF-8 -t UTF-8 screen >/dev/null || fail "$*: not UTF-8"
	refute env LC_ALL=C grep -aqP '[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]|\xc2\x9b|\xe2\x80\xae' screen
}

# One of its tasks has such a name.
cp "$ROOT/tests/cli/data/version-1.canopy" trace
shows trace
shows trace --json
shows sched trace
shows sched trace --csv
shows postmortem trace
shows explain trace --tid 11
shows query trace 'SELECT * FROM sched_switch'

printf '%s;%s 500\nb 500\n' "$odd" "$odd" >odd.folded
printf '%s;%s 5000\nb 500\n' "$odd" "$odd" >more.folded
shows flame odd.folded
shows flame odd.folded --folded
shows diff odd.folded more.folded
shows push odd.folded --store history.db --service "$odd" --host "$odd"
shows fleet top --store history.db
shows fleet flame --store history.db

name=${odd//$'\e'/\\u001b}
name=${name//$'\a'/\\u0007}
echo "[{\"traceId\": \"$name\", \"id\": \"1\", \"name\": \"$name\", \"timestamp\": 1, \"duration\": 5,
	\"localEndpoint\": {\"serviceName\": \"$name\"}, \"tags\": {\"$name\": \"$name\"}}]" >odd.json
shows requests odd.json
shows requests odd.json --groups
shows explain odd.json --spans

# Errors quote their input.
echo "$odd" >junk
shows flame junk
shows info "$odd"
pass

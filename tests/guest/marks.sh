# SPDX-License-Identifier: GPL-2.0-or-later
# mark.h with the real device: spans become requests, a flood is refused and
# counted, and a program lets go of the module once it is disarmed.
# quick: 6.12
# shellcheck shell=bash source=tests/guest/lib.sh disable=SC2016
. "$ROOT/tests/guest/lib.sh"
marked=$WORKLOADS/marked

says() {
	[[ $(tail -n 1 states) == "$1" ]]
}

"$marked" follow >states &
follower=$!
wait_until 10 says off
load_canopy mark_rate=100 events=sched
wait_until 10 says on
"$CANOPY" disarm
wait_until 10 says off
# Once a second it holds the device for one write.
wait_until 10 rmmod canopy
load_canopy mark_rate=100 events=sched
wait_until 10 says on
kill $follower
wait $follower || true

"$CANOPY" record -o kinds.rec --events sched -- "$marked" kinds
"$CANOPY" requests kinds.rec --label 'planted=*' --json >slow
"$CANOPY" requests kinds.rec --groups --json >out
assert_jq '[.groups[] | [.name, .count]] | sort ==
	[["GET /item/#", 16], ["GET /item/#", 16], ["PUT /user/#", 16]]' out
assert_jq --slurpfile planted slow \
	'[$planted[0].requests[].id] as $ids | ($ids | length) == 3 and $ids - [.outliers[].id] == []' out

"$CANOPY" requests --json --events sched -- "$marked" relay >out
assert_jq '[.requests[] | select(.origin == "marks") | [.name, .spans, .repairs]] == [["front", 2, null]]' out

# Without the group nothing is written, and nothing goes wrong.
"$CANOPY" record -o denied.rec --events sched -- "$marked" flood 4242 100
"$CANOPY" requests denied.rec --name flood --json >out
assert_jq '.requests == []' out

chgrp 4242 /dev/canopy-mark
chmod 620 /dev/canopy-mark
"$CANOPY" record -o flood.rec --events sched -- "$marked" flood 4242 5000
"$CANOPY" stream flood.rec --json >events
written=$(grep -c '"event":"span_' events)
refused=$(grep mark_refused events | jq -s 'map(.count) | add')
assert_eq $((written + refused)) 10000 "marks written and refused"
seconds=$("$CANOPY" info flood.rec --json | jq '.window.duration_ns / 1e9 | ceil')
assert_le "$written" $((100 * seconds + 26)) "marks let through in $seconds s"
expect_failure 1 'refused by the rate limit' "$CANOPY" requests flood.rec --strict
pass

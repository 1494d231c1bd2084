# SPDX-License-Identifier: GPL-2.0-or-later
# Loss is exact, and history that was overwritten is not loss.
# timeout: 120
# quick: 6.1
# shellcheck shell=bash source=tests/guest/reader-lib.sh
. "$ROOT/tests/guest/reader-lib.sh"

load_canopy events=sched buffer_kb=64 mark_kb=64

# The readers sleep through a flood, after which nothing more is written.
"$CANOPY" --json --events log >json 2>stderr &
streamer=$!
"$CANOPY" record --events log -o file 2>/dev/null &
recorder=$!
mark_until_in ready json
wait_until 30 test -s file
kill -STOP $streamer $recorder
numbered_marks 0 9000
numbered_marks 1 7000
kill -CONT $streamer $recorder
wait_until 30 grep -q '"cpu":1,.*"text":"0007000"' json
kill -INT $streamer $recorder
wait $streamer
wait $recorder
assert_grep 'events were lost' stderr
expect_failure 1 'data is partial' "$CANOPY" info --strict file
"$CANOPY" --json --events log file >copy 2>/dev/null

for output in json copy; do
	# shellcheck disable=SC2016
	assert_jq -s '
		map(select(.ring == "marks" or (.event == "mark" and .text != "ready")))
		| group_by(.cpu) | length == 2, (.[] | (9000 - 2000 * .[0].cpu) as $produced
		| .[0].event == "lost" and .[0].count + length - 1 == $produced
		and (.[1].text | tonumber) == .[0].count + 1 and .[0].until_ns == .[1].ts_ns)' $output
done

# One CPU's history wraps many times. The window starts where its history does.
cp /bin/sleep old-timer
./old-timer 1000 &
sleeper=$!
taskset -c 1 "$WORKLOADS/loop" switch 6000 >/dev/null
kill $sleeper
wait $sleeper || true
"$CANOPY" snapshot -o history 2>/dev/null
"$CANOPY" info --json history >facts
# shellcheck disable=SC2016
assert_jq '(.rings | map(select(.ring == "history"))) as $rings
	| .lost == 0, $rings[1].wrapped, .window.start_ns == ($rings | map(.reach_ns) | max),
	.ring_bytes > 32768' facts
"$CANOPY" history >text
assert_eq "$(wc -l <text)" "$(jq .events facts)" "the number of lines"
assert_grep "sched_process_exit +task=old-timer/$sleeper " text
refute grep -q '=?/' text
pass

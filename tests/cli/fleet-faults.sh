# SPDX-License-Identifier: GPL-2.0-or-later
# Every batch counts once, whoever is killed and whenever, and drops are counted.
# strace kills the sender or the upkeep at each of its steps in turn.
# timeout: 180
# shellcheck shell=bash source=tests/cli/fleet-lib.sh
. "$ROOT/tests/cli/fleet-lib.sh"

need strace
strace -o /dev/null true || skip "processes cannot be traced here"
clickhouse_start
printf 'app;a 3\napp;b 4\n' >seven.folded
yesterday=$(day 1)

# kill_at CALL N ARGUMENT...: true if canopy-read got as far as its Nth such call.
kill_at() {
	local status=0

	(strace -o /dev/null -e trace="$1" -e inject="$1:signal=KILL:when=$2" "$CANOPY" "${@:3}"; exit) &>output || status=$?
	((status == 0 || status == 137)) || fail "status $status: $(cat output)"
	((status))
}

# samples STORE SERVICE
samples() {
	"$CANOPY" fleet top --store "$1" --service "$2" --json 2>/dev/null | jq .samples
}

# kill_pushes STORE CALL LEAST: each batch is pushed twice, and the first try is killed.
kill_pushes() {
	local step=0 killed=true push

	while $killed; do
		push=(push seven.folded --store "$1" --spool spool --service "$2" --time "$yesterday" --host "h$((++step))")
		kill_at "$2" $step "${push[@]}" || killed=false
		"$CANOPY" "${push[@]}" --strict >output
	done
	assert_ge $step "$3" "the tries at $2"
	assert_eq "$(samples "$1" "$2")" $((7 * step)) "the total after kills at $2"
}

kill_pushes history.db fdatasync 3
kill_pushes history.db unlink 2
kill_pushes history.db unlinkat 4
kill_pushes history.db fsync 3

# Merges would hide the copies, which the sums must ignore without them.
clickhouse_sql 0 'SYSTEM STOP MERGES'
clickhouse_sql 1 'SYSTEM STOP MERGES'
kill_pushes "$CLICKHOUSE_URL" sendto 6
kill_pushes "$CLICKHOUSE_URL" recvfrom 5
total=$(samples "$CLICKHOUSE_URL" '*')
assert_ge "$(clickhouse_sql 0 'SELECT sum(seen) FROM canopy.samples')" $((total + 7)) 'samples with their copies'

# Upkeep that dies leaves no sum half made, or made twice.
for ((step = 7; ; step += 2)); do
	kill_at sendto $step fleet maintain "${CLICKHOUSE_SHARDS[@]}" --rebuild || break
	assert_eq "$(samples "$CLICKHOUSE_URL" '*')" "$total" "the total after upkeep died at step $step"
done
assert_ge $step 15 'the steps of upkeep'
assert_eq "$(clickhouse_sql 0 'SELECT sum(seen) FROM canopy.daily')" "$total" 'the daily sums'

# A shard is killed while batches are going in.
push=("$CANOPY" push seven.folded --store "$CLICKHOUSE_URL" --spool spool --time "$yesterday")
stored_some() {
	(($(clickhouse_sql 0 "SELECT count() FROM canopy.samples WHERE service = 'outage'") > 0))
}
waits() {
	compgen -G 'spool/*.batch' >/dev/null
}
(
	for ((host = 1; ; host++)); do
		"${push[@]}" --service outage --host "h$host" &>/dev/null
		echo $host >pushed
		[[ ! -e enough ]] || break
	done
) &
pusher=$!
defer touch enough
wait_until 30 stored_some
clickhouse_kill 1
touch enough
wait $pusher
expect_failure 1 'batches wait in spool' "${push[@]}" --service outage --host last --strict
assert waits
expect_failure 1 "$CLICKHOUSE_URL" "$CANOPY" fleet top --store "$CLICKHOUSE_URL"
clickhouse_up 1

# Then the store is too slow.
clickhouse_signal STOP 0
expect_failure 1 'timed out' "${push[@]}" --service outage --host slow --strict --timeout 200ms
clickhouse_signal CONT 0
wait_until 30 "$CANOPY" push --store "$CLICKHOUSE_URL" --spool spool --strict >output
refute waits
assert_eq "$(samples "$CLICKHOUSE_URL" outage)" $((7 * ($(<pushed) + 2))) 'the total after the outage'
clickhouse_signal STOP 0

# A store that is full, and a spool with room for two. The kills come as batches are dropped.
"$CANOPY" fleet init --store full.db
"$CANOPY" push seven.folded --store "$CLICKHOUSE_URL" --spool spool --service full --timeout 1ms &>output
room=$(($(cat spool/*.batch | wc -c) * 5 / 2))
push=(push seven.folded --store full.db --spool small --spool-bytes "$room" --service full)
(
	trap '' XFSZ
	ulimit -f 4
	for hour in 1 2 3 4 5; do
		expect_failure 1 'batches wait in small' "$CANOPY" "${push[@]}" --time "${yesterday}T0$hour" --strict
	done
	assert_le "$(cat small/* | wc -c)" $room 'the size of the spool'
	# The second rename would have added the new batch; the second unlink ends the old count.
	assert kill_at renameat 2 "${push[@]}" --time "${yesterday}T06"
	"$CANOPY" "${push[@]}" --time "${yesterday}T06" &>output
	assert kill_at unlinkat 2 "${push[@]}" --time "${yesterday}T07"
	"$CANOPY" "${push[@]}" --time "${yesterday}T07" &>output
)
batches=(small/*.batch)
truncate -s -1 "${batches[0]}"
for ((step = 1; ; step++)); do
	kill_at fdatasync,unlinkat $step push --store full.db --spool small || break
done
"$CANOPY" fleet top --store full.db --json >answer 2>warnings
assert_jq '.samples == 7 and (.loss[0] | .batches == 6 and .samples == 42)' answer
assert_grep 'never reached the store' warnings
assert_eq "$(ls small)" '' 'what is left in the spool'

# The spool's own disk is full.
(
	trap '' XFSZ
	ulimit -f 0
	expect_failure 1 'cannot write a batch' "$CANOPY" "${push[@]}" --time "${yesterday}T08"
)
"$CANOPY" push --store full.db --spool small >output
"$CANOPY" fleet counters --store full.db --name 'lost.*' --json >answer 2>warnings
assert_jq '[.counters[].value] == [7, 49]' answer
pass

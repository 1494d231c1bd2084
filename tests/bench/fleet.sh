# SPDX-License-Identifier: GPL-2.0-or-later
# A service's flame graph for a month, from two shards that hold 1,000 hosts for 30
# days. ClickHouse makes the rows itself. Target: under 3 s with 50 million rows.
# shellcheck shell=bash source=tests/cli/fleet-lib.sh
. "$ROOT/tests/cli/fleet-lib.sh"

clickhouse_start
today=$((EPOCHSECONDS / 86400))
rows=70 # for each host and hour

# Ten services have 20,000 stacks of 30 frames each.
for shard in 0 1; do
	clickhouse_sql $shard "INSERT INTO canopy.stacks_local
	SELECT toInt64(intHash64(number)) AS id, arrayStringConcat(arrayMap(depth ->
		concat('u server::level', toString(depth), '::handle_request_',
		       toString(bitShiftRight(number, intDiv(29 - depth, 2)))), range(30)), '\n'), $today
	FROM numbers(200000) WHERE cityHash64(id) % 2 = $shard"
done

# Each of a batch's rows draws from its own range of stacks, and the first ranges are narrow.
for ((day = today - 30; day < today; day++)); do
	for shard in 0 1; do
		batches="SELECT number % 1000 AS h, concat('host', toString(h)) AS name,
				$day * 86400 + intDiv(number, 1000) * 3600 AS at,
				toInt64(intHash64(at * 1000 + h)) AS id,
				concat('6.12.', toString(intDiv(h, 500))) AS release
			FROM numbers(24000) WHERE cityHash64(name) % 2 = $shard"
		clickhouse_sql $shard "INSERT INTO canopy.samples_local
			SELECT $day, at, name, release, id, '', concat('service', toString(h % 10)), 'cpu-clock',
				toInt64(intHash64(h % 10 * 20000 + (arrayJoin(range($rows)) AS r) * r * 4 +
					intHash64(toUInt64(id) + r) % (8 * r + 4))), ($rows - r) * 52631578, $rows - r
			FROM ($batches)"
		clickhouse_sql $shard "INSERT INTO canopy.batches_local
			SELECT $day, at, name, release, id, '', at * 1000000000, 3600000000000, $((rows * (rows + 1) / 2))
			FROM ($batches)"
	done
done
clickhouse_sql 0 'SELECT count() FROM canopy.samples' | sed 's/$/ rows of samples/'

# The servers' CPU time, in clock ticks.
server_ticks() {
	awk '{ ticks += $14 + $15 } END { print ticks }' "/proc/${clickhouse_pids[0]}/stat" "/proc/${clickhouse_pids[1]}/stat"
}

# measure NAME ARGUMENT...
measure() {
	local before

	before=$(server_ticks)
	/usr/bin/time -o usage -f '%e %U %S %M' "$CANOPY" fleet "${@:2}" >output
	awk -v name="$1" -v ticks=$(($(server_ticks) - before)) -v hz="$(getconf CLK_TCK)" '{
		printf "%-28s %7.2f %11.2f %12.2f %9.0f\n", name, $1, $2 + $3, ticks / hz, $4 / 1024 }' usage
}

month=(--store "$CLICKHOUSE_URL" --service service3 --since "$(day 30)")
printf '%-28s %7s %11s %12s %9s\n' '' 'wall s' 'own CPU s' "servers' CPU" 'peak MiB'
measure 'flame, from raw rows' flame "${month[@]}" -o raw.html
measure 'maintain, all 30 days' maintain "${CLICKHOUSE_SHARDS[@]}"
for _ in 1 2 3; do
	measure 'flame, from daily sums' flame "${month[@]}" -o summed.html
done
assert cmp raw.html summed.html
measure 'diff of two weeks' diff "${month[@]}" --since "$(day 7)" --against 7d
measure calendar calendar "${month[@]}" -o pages
"$CANOPY" fleet top "${month[@]}" --json >output
assert_jq ".samples == 100 * 720 * $rows * ($rows + 1) / 2" output
clickhouse_sql 0 "SELECT table, sum(rows), sum(bytes_on_disk) FROM system.parts
	WHERE active AND table IN ('samples_local', 'daily_local') GROUP BY table FORMAT TSVWithNames"

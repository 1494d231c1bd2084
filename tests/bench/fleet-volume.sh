# SPDX-License-Identifier: GPL-2.0-or-later
# The bytes that a day of one host takes, put as an agent puts it. An hour has the
# 68,400 samples of one busy CPU at 19 Hz: see fleet-generate.c for the rest.
# shellcheck shell=bash source=tests/cli/fleet-lib.sh
. "$ROOT/tests/cli/fleet-lib.sh"

hosts=4 hours=3
clickhouse_start
generate_fleet "$CLICKHOUSE_URL" $hosts $hours 68400
"$CANOPY" fleet maintain "${CLICKHOUSE_SHARDS[@]}" >/dev/null
for shard in 0 1; do
	for table in samples latencies counters batches stacks; do
		clickhouse_sql $shard "OPTIMIZE TABLE canopy.${table}_local FINAL"
	done
	clickhouse_sql $shard "SELECT table, rows, bytes_on_disk FROM system.parts WHERE active AND database = 'canopy'"
done | awk -v days="$((hosts * hours))" '{ rows[$1] += $2; bytes[$1] += $3 } END {
	printf "%-16s %9s %11s %16s\n", "ClickHouse", "rows", "bytes a row", "KiB a host-day"
	for (table in rows)
		printf "%-16s %9d %11.1f %16s\n", table, rows[table], bytes[table] / rows[table],
			table ~ /samples|latencies|counters|batches/ ? int(bytes[table] * 24 / days / 1024) : "-"
}'
generate_fleet history.db 1 $hours 68400
sqlite3 -header -column history.db "SELECT name AS SQLite, sum(pgsize) * 24 / $hours / 1024 AS 'KiB a host-day'
	FROM dbstat WHERE name IN ('samples', 'latencies', 'counters') GROUP BY name"

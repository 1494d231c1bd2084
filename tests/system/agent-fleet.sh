# SPDX-License-Identifier: GPL-2.0-or-later
# Agents in two guests feed two shards of ClickHouse, while both ends are killed.
# No total changes, and SQLite gives the same answers from the same batches.
# tier: full
# kernels: 6.12
# timeout: 400
# shellcheck shell=bash source=tests/cli/fleet-lib.sh
. "$ROOT/tests/cli/fleet-lib.sh"

has_rows() {
	(($(clickhouse_sql 0 'SELECT count(*) FROM canopy.samples') > 0))
}

clickhouse_start
echo writer:se:cret >secret
chmod 600 secret
clickhouse_signal STOP 0
guests=()
for name in east west; do
	guest -t 380 --forward "${CLICKHOUSE_PORTS[0]}" "$ROOT/tests/system/agent-fleet-lib.sh" \
		$name "${CLICKHOUSE_PORTS[0]}" &
	guests+=($!)
done
wait_until 200 test -d east -a -d west
clickhouse_signal CONT 0
touch serving
wait_until 60 has_rows
clickhouse_kill 0 1
clickhouse_up 0 1
wait "${guests[0]}"
wait "${guests[1]}"

for question in 'top --by host --json' 'flame --folded' 'hosts --json' 'counters --json' 'messages --json' dataset; do
	read -ra words <<<"$question"
	"$CANOPY" fleet "${words[@]}" --label run=first --store "$CLICKHOUSE_URL" >"${words[0]}"
	"$CANOPY" fleet "${words[@]}" --label run=first --store history.db | diff - "${words[0]}"
done
for name in east west; do
	assert_eq "$(jq ".groups[] | select(.name == \"$name\").samples" top)" \
		"$(printf '%s\n' $name/* | awk -F- '{ sum += $4 } END { print sum }')" "$name's samples"
	assert_grep "planted I/O error on $name" messages
	assert_grep "\"host\":\"$name\"" dataset
done
assert_grep '^steady;.*planted_work ' flame
assert_grep tcp.DataOctetsOut counters
for shard in 0 1; do
	assert_ge "$(clickhouse_sql $shard 'SELECT count(*) FROM canopy.stacks_local')" 1 "the stacks of shard $shard"
done
pass

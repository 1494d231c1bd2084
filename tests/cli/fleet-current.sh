# SPDX-License-Identifier: GPL-2.0-or-later
# A current ClickHouse takes the same SQL as 18.16, and gives the same answers. Debian has no
# such server, so this is its makers' embedded build, from npm, as a cluster of one shard.
# tier: full
# timeout: 600
# shellcheck shell=bash source=tests/cli/fleet-lib.sh
. "$ROOT/tests/cli/fleet-lib.sh"
need node npm curl ss

version=3.4.0
packages=$CANOPY_CACHE/chdb-$version
if [[ ! -d $packages ]]; then
	rm -rf "$packages.new"
	npm install --prefix "$packages.new" --ignore-scripts --no-audit --no-fund "chdb@$version"
	mv "$packages.new" "$packages"
fi

clickhouse_pick_ports
CLICKHOUSE_PORTS=("${CLICKHOUSE_PORTS[0]}")
CLICKHOUSE_URL=http://127.0.0.1:${CLICKHOUSE_PORTS[0]}
CLICKHOUSE_SHARDS=(--store "$CLICKHOUSE_URL")
home=$SCRATCH/clickhouse-0 port=$((CLICKHOUSE_PORTS[0] + 2))
mkdir "$home"
# A replica at the engine's own address is read without a connection.
cat >"$home/config.xml" <<EOF
<clickhouse>
<tcp_port>$port</tcp_port>
<remote_servers><pair><shard><replica><host>127.0.0.1</host><port>$port</port></replica></shard></pair></remote_servers>
</clickhouse>
EOF
node "$ROOT/tests/cli/clickhouse-engine.js" "$packages/node_modules/chdb" "$home" "${CLICKHOUSE_PORTS[0]}" \
	&>"$home/output" </dev/null &
clickhouse_pids[0]=$!
defer clickhouse_kill 0
wait_until 60 clickhouse_answers 0
assert_match "$(clickhouse_sql 0 'SELECT version()')" '^26\.'

"$CANOPY" fleet init "${CLICKHOUSE_SHARDS[@]}" --cluster pair
# shellcheck source=tests/cli/fleet-answers-lib.sh
. "$ROOT/tests/cli/fleet-answers-lib.sh"

single=$CLICKHOUSE_URL/alone
expect_failure 1 'fleet init' "$CANOPY" fleet --store "$single"
"$CANOPY" fleet init --store "$single"
"$CANOPY" push --store "$single" late.folded --service db --time "$(day 4)" >pushed
"$CANOPY" fleet maintain --store "$single" --keep 1d >answer
"$CANOPY" fleet flame --store "$single" --folded | diff late.folded -
pass

# SPDX-License-Identifier: GPL-2.0-or-later
# An SQLite store, a ClickHouse cluster's tables and a spool, as version 1 left them. They must
# answer, and take more, for ever. Never make them again.
#
# Hosts h1 and h3 each sent a batch a day. The stores hold 5, 6 and 7 January 2026, the first only
# as daily sums, and the spool holds the 8th. A batch has 100 samples of web, and one more each
# day; 10 of db on h1 and 20 on h3; 5 reads of 1 ms or of 8; 3 time-outs or 4; a warning; and a
# dataset's row. The spool has also lost 1 batch of 7 samples, and then 2 of 50.
# shellcheck shell=bash source=tests/cli/fleet-lib.sh
. "$ROOT/tests/cli/fleet-lib.sh"

data=$ROOT/tests/cli/data
cat "$data"/version-1{.db,-spool/*-1-1{1,2}3.batch,-clickhouse/{schema,shard-0,shard-1}.sql} | sha256sum >sum
assert_eq "$(cut -c1-16 sum)" 0d8ae0bfa175de8c 'the start of the checksum'

ask() {
	"$CANOPY" fleet "$@" --since 2026-01-01 >answer 2>warnings || fail "$(<warnings)"
}

# holds_days N: so many, from the 5th on.
holds_days() {
	local raw=$(($1 - 1)) web=$(($1 * (199 + $1)))

	ask flame --folded --annotate
	assert_eq "$(<answer)" "db;it's \"é\"_[j] $((30 * $1))0000000"$'\n'"web;main;parse_[i];read_[k] ${web}0000000"
	ask top --label plan=b --by zone --json
	assert_jq --argjson web $web '[.groups[] | [.name, .samples]] | sort == [["east", $web / 2], ["west", $web / 2]]' answer
	ask top --service db --by host --json
	assert_jq --argjson raw $raw '[.groups[] | .name, .samples] == ["h3", 20 * $raw, "h1", 10 * $raw]' answer
	assert_grep 'left out 1 of the days' warnings
	ask hosts --json
	assert_jq --argjson raw $raw '[.hosts[] | [.host, .count, (.p50_ns / 1e5 | round)]] | sort ==
		[["h1", 5 * $raw, 10], ["h3", 5 * $raw, 80]]' answer
	ask counters --name 'tcp.*' --kernel '6.12.*' --json
	assert_jq --argjson raw $raw '[.counters[] | .name, .subject, .value] == ["tcp.Timeouts", "in:443", 4 * $raw]' answer
	ask messages --host h1 --json
	assert_jq --argjson raw $raw '.messages | length == $raw and all(.text == "WARNING: planted") and
		.[-1].time == "2026-01-06T10:00:00"' answer
	ask dataset --name slow
	assert_jq -s --argjson raw $raw 'length == 2 * $raw and all(.weight == 60 and .fields == {waits: 7})' answer
}

# check STORE. The spool goes twice, and counts once.
check() {
	export CANOPY_STORE=$1
	holds_days 3
	cp -r "$data/version-1-spool" spool
	chmod -R u+w spool
	"$CANOPY" push --spool spool --strict >/dev/null
	cp "$data"/version-1-spool/*.batch spool
	"$CANOPY" push --spool spool --strict >/dev/null
	assert rmdir spool
	holds_days 4
	ask counters --name 'lost.*' --json
	assert_jq '[.counters[] | [.name, .value]] | sort == [["lost.batches", 3], ["lost.samples", 57]]' answer
}

install -m 600 "$data/version-1.db" history.db
check history.db

clickhouse_start_empty
for shard in 0 1; do
	while read -r statement; do
		[[ $statement == --* ]] || clickhouse_sql $shard "$statement"
	done < <(cat "$data"/version-1-clickhouse/{schema,shard-$shard}.sql)
done
check "$CLICKHOUSE_URL"
pass

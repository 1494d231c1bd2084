# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Sourcing this plants a fleet's history in history.db and in the running cluster, and
# requires the planted answers of both: from raw rows, from daily sums, and after expiry.

stores=(history.db "$CLICKHOUSE_URL")

push() {
	local store

	for store in "${stores[@]}"; do
		"$CANOPY" push --store "$store" "$@" >pushed
	done
}

# Leaves in "answer" what all the stores agree on.
ask() {
	local store

	"$CANOPY" fleet --store "${stores[0]}" "$@" >answer
	for store in "${stores[@]:1}"; do
		"$CANOPY" fleet --store "$store" "$@" | diff answer - || fail "$store differs for: $*"
	done
}

maintain() {
	"$CANOPY" fleet maintain --store history.db --json "$@" >answer
	"$CANOPY" fleet maintain "${CLICKHOUSE_SHARDS[@]}" --json "$@" | diff answer -
}

# For six days, two hosts; parse doubles on the new kernel, and hash in the last three days.
for ago in 1 2 3 4 5 6; do
	hash=$((ago <= 3 ? 2000 : 1000))
	printf 'web;main;parse %d\nweb;main;hash %d\nweb;main;send 7000\n' $((1000 + ago)) $hash >old.folded
	printf 'web;main;parse %d\nweb;main;hash %d\nweb;main;send 7000\n' $((2000 + ago)) $hash >new.folded
	push old.folded --service web --host h1 --kernel 6.1.5 --time "$(day $ago)T10:30" --label experiment=a
	push new.folded --service web --host h3 --kernel 6.12.9 --time "$(day $ago)T11:30" --label experiment=a,b
done
push new.folded --service web --host h3 --kernel 6.12.9 --time "$(day 6)T11:30" --label experiment=b --label experiment=a
assert_grep 'already there' pushed
for shard in "${!CLICKHOUSE_PORTS[@]}"; do
	assert_eq "$(clickhouse_sql "$shard" 'SELECT count() FROM canopy.batches_local')" \
		$((12 / ${#CLICKHOUSE_PORTS[@]})) "batches on shard $shard"
done
assert_eq "$(clickhouse_sql 0 'SELECT count() FROM canopy.stacks FINAL')" 3 stacks

odd=$'o\'dd"\\\t%_</title><b>é'
printf '%s;x 5\n' "${odd//$'\t'/}" >odd.folded
push odd.folded --service "$odd" --host "$odd" --kernel "$odd" --label "k'=$odd" --time "$(day 2)"

check_sums() {
	ask flame --service web --folded
	assert_eq "$(sort answer | xargs)" 'web;main;hash 18000 web;main;parse 18042 web;main;send 84000'
	ask top --service 'w*' --by experiment --json
	assert_jq '.samples == 120042 and [.groups[] | .name, .samples] == ["a", 120042, "b", 63021]' answer
	ask top --label experiment=a --label 'experiment!=b' --by kernel --json
	assert_jq '[.groups[] | .name, .samples] == ["6.1.5", 57021]' answer
	ask flame --service "$odd" --kernel "$odd" --label "k'=$odd" --folded
	diff answer odd.folded
	ask diff --service web --since "$(day 3)" --against 3d --json
	assert_jq '.before_runs == 3 and (.changes[0] | .name == "hash" and .significant and .after > .before)' answer
}

check_detail() {
	ask top --by host --json
	assert_jq --arg odd "$odd" '[.groups[] | .name, .samples] == ["h3", 63021, "h1", 57021, $odd, 5]' answer
	ask top --since "$(day 2)T11:00" --until "$(day 1)T11:59" --json
	assert_jq '.samples == 11002 + 10001' answer
}

check_sums
check_detail
ask diff --service web --before-where 'kernel=6.1.*' --after-where 'kernel=6.12.*' --json
assert_jq '.changes[0] | .name == "parse" and .significant and .after > .before' answer
ask diff --service web --after-where experiment=b --json
assert_jq '.changes[0].name == "parse" and .before == "service=web, experiment!=b"' answer

maintain
assert_jq '.days_summed == 6 and .days_expired == 0' answer
check_sums
check_detail
maintain
assert_jq '.days_summed == 0' answer

# A late batch shows at once, and sums can be rebuilt.
echo 'db;scan 11' >late.folded
push late.folded --service db --host h1 --time "$(day 4)"
ask flame --service db --folded
diff answer late.folded
maintain --rebuild
assert_eq "$(clickhouse_sql 0 'SELECT sum(seen) FROM canopy.daily')" 120058 'what the builds hold'

"$CANOPY" fleet calendar --store "$CLICKHOUSE_URL" --service web --service "$odd" -o pages
assert_eq "$(grep -o 'href="[0-9-]*.html"' pages/index.html | cut -d'"' -f2 | xargs)" \
	"$(for ago in 6 5 4 3 2 1; do echo "$(day $ago).html"; done | xargs)" links
assert_grep '21002 samples' pages/index.html
assert_grep parse "pages/$(day 1).html"
refute grep -q '</title><b>' pages/index.html

# Only sums are left of the oldest days, and then nothing.
maintain --keep 2d
assert_jq '.days_expired == 4' answer
assert_eq "$(clickhouse_sql 0 'SELECT uniqExact(day) FROM canopy.samples')" 2 'days of raw rows'
check_sums
for store in "${stores[@]}"; do
	expect_failure 1 'left out 4 of the days' "$CANOPY" fleet top --store "$store" --host h1 --strict
	expect_failure 1 'has expired' "$CANOPY" push --store "$store" late.folded --service db --time "$(day 4)"
done
maintain --keep 1d --keep-sums 3d
ask top --by day --json
assert_jq '[.groups[].samples] == [21006, 21009, 21002]' answer
assert_eq "$(sqlite3 history.db 'SELECT count(*) FROM stacks')" 4 'stacks still in use'

# All else that a batch holds. Host 3's disk is slow.
shards=()
for port in "${CLICKHOUSE_PORTS[@]}"; do
	shards+=(--store "http://127.0.0.1:$port/more")
done
"$CANOPY" fleet init "${shards[@]}" --cluster pair
stores=(more.db "$CLICKHOUSE_URL/more")
for store in "${stores[@]}"; do
	generate_fleet "$store" 5 1 1000
done
ask hosts --json
assert_jq '.standing_out == 1 and (.hosts[0] | .host == "host3" and .metric == "io" and .count == 1000)' answer
assert_within "$(jq '.hosts[0].p50_ns' answer)" $((8000 * 32 * 8)) 25 'the slow median'
ask diff --after-where host=host3 --json
assert_jq '[.changes[] | select(.significant) | .name] | unique == ["io"]' answer
ask counters --service service2 --name tcp.Counter4 --label zone=east --json
assert_jq '[.counters[] | .subject, .value] == ["in:443", 10000]' answer
ask messages --json
assert_jq '.messages | length == 5 and (.[0] | .host == "host4" and .text == "WARNING: \tplanted")' answer
ask dataset --name slow --host host1
assert_jq -s --arg comm $'a"\\\n\'b' 'length == 2 and all(.weight == 60 and .fields == {$comm, waits: 7, none: null})' answer

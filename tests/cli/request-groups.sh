# SPDX-License-Identifier: GPL-2.0-or-later
# Three planted kinds give three groups, and exactly their planted outliers are flagged.
# shellcheck shell=bash source=tests/cli/lib.sh disable=SC2016
. "$ROOT/tests/cli/lib.sh"

for seed in 1 2 3; do
	awk -v count=3000 -v delay=20000 -v seed=$seed -f "$ROOT/tests/cli/request-kinds.awk" >in.json
	"$CANOPY" requests in.json --label planted=yes --json >slow
	"$CANOPY" requests in.json --groups --json >out
	assert_jq '[.groups[] | [.name, .count, .slow]] | sort ==
		[["GET /user/#/cart", 1000, 10], ["GET /user/#/cart", 1000, 10], ["POST /order", 1000, 10]]' out
	assert_jq --slurpfile planted slow \
		'([.outliers[].id] | sort) == ([$planted[0].requests[].id] | sort)' out
	assert_jq '[.groups[].tail[0].where] | sort == ["shop: INSERT", "shop: auth", "shop: session"]' out
	assert_jq '.groups | all(.tail[0].excess_ns | . > 19e6 and . < 21e6)' out
	jq -c '[.groups[].id]' out >>ids
done
assert_eq "$(sort -u ids | wc -l)" 1 "sets of group ids"

# Labels choose as they do for profiles: != takes the rest, and one key's values are alternatives.
count() {
	"$CANOPY" requests in.json --json "$@" | jq '.requests | length'
}
assert_eq "$(count --label 'planted!=yes') $(count --label planted=no --label 'planted=y*')" '2970 30'
assert_eq "$(count --label planted=yes --label 'absent=*')" 0
expect_failure 2 'not KEY=VALUE' "$CANOPY" requests in.json --label planted
expect_failure 2 'does not take --name' "$CANOPY" explain in.json --tid 1 --name x

group=$(jq -r '.groups[] | select(.name == "POST /order").id' out)
"$CANOPY" explain in.json --group "$group" --json >out
assert_jq '.count == 1000 and (.requests | length) == 1000 and .culprits[0].operation == "INSERT"' out
assert_jq '.causes[0].total_ns == ([.requests[].duration_ns] | add)' out
"$CANOPY" explain in.json --slowest 2 --json >two
assert_jq --slurpfile all out '[.requests[].id] == [$all[0].requests[:2][].id]' two
"$CANOPY" explain in.json --request 2A --json >out
assert_jq '[.requests[].name] == ["GET /user/42/cart"]' out
"$CANOPY" requests in.json --from 950ms --to 2050ms --json >out
assert_jq '.requests | length == 11' out

# Durations of 1 to 1000 us have percentiles that anyone can work out.
seq 1000 | awk '{ printf "{\"traceId\":\"%x\",\"id\":\"1\",\"name\":\"x\",\"timestamp\":1,\"duration\":%d}\n", $1, $1 }' |
	"$CANOPY" requests - --json >out
assert_within "$(jq '.names[0].p50_ns' out)" 500000 1
assert_within "$(jq '.names[0].p99_ns' out)" 990000 1

# A few numbered names are kinds, and many are ids.
for expected in 3:3 9:1; do
	seq 90 | awk -v n="${expected%:*}" '{ printf "{\"traceId\":\"%x\",\"id\":\"1\",\"name\":\"step%d\",\"timestamp\":1,\"duration\":9}\n", $1, $1 % n }' |
		"$CANOPY" requests - --groups --json >out
	assert_jq ".groups | length == ${expected#*:}" out
done
pass

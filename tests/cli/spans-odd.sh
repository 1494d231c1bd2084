# SPDX-License-Identifier: GPL-2.0-or-later
# Large, broken and skewed span trees, and files as people save them.
# shellcheck shell=bash source=tests/cli/lib.sh disable=SC2016
. "$ROOT/tests/cli/lib.sh"

# Zipkin's JSON lines from rows of: id parent service name start duration [members].
zipkin() {
	awk '{
		printf "{\"traceId\":\"abc\",\"id\":\"%s\",\"name\":\"%s\"", $1, $4
		printf ",\"localEndpoint\":{\"serviceName\":\"%s\"}", $3
		if ($2 != "-") printf ",\"parentId\":\"%s\"", $2
		if ($5 != "-") printf ",\"timestamp\":%s", $5
		if ($6 != "-") printf ",\"duration\":%s", $6
		print ($7 ? "," $7 : "") "}"
	}'
}

explain() {
	"$CANOPY" explain --json "$@" >out 2>err || fail "explain $*: $(<err)"
	assert_jq '.requests | all(.duration_ns == ([.segments[].duration_ns] | add // 0))' out
}

path() {
	jq -r '[.requests[0].segments[] | "\(.operation):\(.duration_ns / 1000)"] | join(" ")' out
}

repairs() {
	jq -r '[.repairs[] | "\(.repair):\(.spans)"] | join(" ")' out
}

awk 'BEGIN { for (i = 1; i <= 100000; i++) print i, (i > 1 ? i - 1 : "-"), "s", "n", i, 200002 - 2 * i }' |
	zipkin >deep.json
awk 'BEGIN { print 1, "-", "s", "root", 1, 400000
	for (i = 2; i <= 100001; i++) print i, 1, "s", "leaf", 3 * i, 2 }' | zipkin >wide.json
"$CANOPY" explain deep.json --spans >out
assert_grep '^request abc  n  200\.0 ms' out
"$CANOPY" explain wide.json >out
assert_grep ' 200\.0  span  s: leaf, in 100000 pieces' out
assert_le "$(wc -l <out)" 10 "lines for 200,001 segments"

zipkin >odd.json <<'END'
1 - a root 100 1000
2 1 a call 200 300 "kind":"CLIENT"
2 1 b serve 250 200 "kind":"SERVER","shared":true
3 2 b query 300 -
3 2 b query - 50
4 99 c orphan 600 100
5 6 c ring 800 100
6 5 c round 820 50
7 1 a untimed - -
8 7 a timed 950 50
9 1 a backwards 1050 -5
a 1 d later 150 5000 "kind":"CONSUMER"
END
explain odd.json
assert_eq "$(path)" "root:100 call:50 serve:50 query:50 serve:100 call:50 root:100 orphan:100 root:100 ring:20 round:50 ring:30 root:50 timed:50 root:100"
assert_eq "$(repairs)" "untimed:1 reversed:1 merged:1 orphan:1 cycle:1"
assert_grep '1 span had a parent that is in no input' err
expect_failure 1 'partial' "$CANOPY" explain odd.json --strict
mv out expected

# Neither order, nor envelope, encoding or the number of files makes a difference.
for reorder in tac 'sort -t, -k3' 'sort -rt, -k4'; do
	$reorder odd.json >shuffled.json
	explain shuffled.json
	assert cmp out expected
done
split -l 5 odd.json part
jq -s . odd.json >list.json
jq -s '[.]' odd.json | sed 's/$/\r/' | iconv -t UTF-16 >utf16.json
(printf '\xef\xbb\xbf' && cat list.json) | gzip >bom.json.gz
for inputs in 'partac partaa partab' list.json utf16.json bom.json.gz -; do
	# shellcheck disable=SC2086
	explain $inputs <list.json
	assert cmp out expected
done

# The server's clock is 5 ms behind. What is asynchronous is late of its own accord.
zipkin >skew.json <<'END'
1 - a root 10000 1000 "kind":"CLIENT"
2 1 b serve 5100 800 "kind":"SERVER"
3 2 b query 5200 100
4 1 c mail 30000 100 "kind":"CONSUMER"
5 1 d log 10990 9000
END
starts='[.requests[0].spans[] | {(.name): (.start_ns / 1000)}] | add'
explain skew.json
assert_jq "$starts == {root: 10000, serve: 5100, query: 5200, mail: 30000, log: 10990}" out
assert_jq '[.requests[0].spans[] | select(.skew_ns) | [.skew_ns, .skew_bound_ns]] == [[5000000, 100000]]' out
assert_grep 'clock skew.* 5\.00 ms \+/- 100 us behind a$' err
explain skew.json --fix-skew
assert_jq "$starts == {root: 10000, serve: 10100, query: 10200, mail: 30000, log: 10990}" out
assert_grep '5\.00 ms \+/- 100 us .*moved' err
assert_eq "$(path)" "root:100 serve:100 query:100 serve:600 root:90 log:10"

# Short calls side by side overlap by under 1% of a long parent, and are still parallel.
zipkin >parallel.json <<<$'1 - a root 1 100000\n2 1 a x 1000 100\n3 1 a y 1010 100'
explain parallel.json
assert_eq "$(path)" "root:1009 y:100 root:98891"

printf '{"traceId":"1","id":"1","timestamp":1,"duration":5,"name":"\\u001b[2J</script>caf\xe9"}' >text.json
explain text.json
assert_jq '.requests[0].name == "\u001b[2J</script>caf\\xe9"' out
"$CANOPY" explain text.json --spans >out
refute grep -q $'\e' out

(head -n 2 odd.json && echo '{"traceId":"abc","id' && sed -n 3p odd.json) >torn.json
explain torn.json
assert_jq '.requests[0].spans | length == 3' out
assert_grep '1 damaged document.*line 3' err

head -c 400 list.json >cut.json
expect_failure 1 'cut.json: line [0-9]+: bad JSON: it is cut short' "$CANOPY" explain cut.json
while read -r words text; do
	echo "$text" >bad.json
	expect_failure 1 "$words" "$CANOPY" requests bad.json
done <<'END'
no.OTLP []
no.OTLP {"data":null,"errors":[{"code":404}]}
no.OTLP {"resourceSpans":[{"resource":{}}]}
sensible.times [{"traceId":"1","id":"1","timestamp":1e30,"duration":1}]
v1 [{"traceId":"1","id":"1","binaryAnnotations":[]}]
END
expect_failure 1 "no request 'fff'" "$CANOPY" explain odd.json --request fff
expect_failure 1 'none matches' "$CANOPY" explain odd.json --name nothing
expect_failure 2 'one of' "$CANOPY" explain odd.json --request a --slowest 1
pass

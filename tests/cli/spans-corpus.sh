# SPDX-License-Identifier: GPL-2.0-or-later
# Other tracers' files give the answers that their own projects expect.
# shellcheck shell=bash source=tests/cli/lib.sh disable=SC2016
. "$ROOT/tests/cli/lib.sh"
need_corpus
cd "$CANOPY_CORPUS"
out=$SCRATCH/out.json

explain() {
	"$CANOPY" explain --json "$@" >"$out" 2>"$SCRATCH/err" || fail "explain $*: $(<"$SCRATCH/err")"
}

while read -r file; do
	explain "$file"
	assert_jq '.requests | length > 0 and all(.duration_ns == ([.segments[].duration_ns] | add // 0))' "$out"
	[[ $file != jaeger/crisp/* ]] || assert_jq --slurpfile case "$file" '
		($case[0].testing | if type == "array" then .[0] else .opTimeExclusive end
			| with_entries(select(.value > 0))) ==
		(.requests[0].segments | reduce .[] as $s ({};
			.["[\($s.service)] \($s.operation)"] += $s.duration_ns / 1000))' "$out"
done < <(find jaeger zipkin otlp -type f)

explain jaeger/jaeger-ui/statistics/testTraceNormal.json
assert_jq '.requests[0].spans | reduce .[] as $s ({}; .[$s.service] += $s.self_ns)
	| .["api-gateway"] == 3163000 and .["customers-service"] == 1739000' "$out"

for answer in envoy:127115 messaging:2839 simple-db-p6:252016 skew:99411; do
	explain "zipkin/lens/${answer%:*}.json"
	assert_jq "[.requests[].duration_ns] == [${answer#*:}000]" "$out"
done
assert_grep 'clock skew.*serviceb is 65\.9 ms \+/- 481 us behind' "$SCRATCH/err"

explain otlp/hotrod/n_plus_one_full_serial.json
assert_jq '.requests[0] | .duration_ns == 1116967287 and (.spans | length) == 40' "$out"

# Jaeger keeps microseconds.
summary() {
	explain "otlp/jaeger-ui/$1"
	jq -c '[.requests[] | [.id, .name, (.duration_ns / 1000 | floor), (.spans | length),
		[.segments[] | [.service, .operation]]]] | sort' "$out"
}
assert_eq "$(summary otlp2jaeger-in.json)" "$(summary otlp2jaeger-out.json)"
assert_eq "$(summary otlp2jaeger-multi-in.json.txt)" "$(summary otlp2jaeger-multi-in-combined.json)"
assert_eq "$(summary otlp2jaeger-multi-in.json.txt)" "$(summary oltp2jaeger-multi-out.json)"
pass

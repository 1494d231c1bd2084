# SPDX-License-Identifier: GPL-2.0-or-later
# For each line of $expected: do the request's segments sum to it, is the right
# story on top, and does that last as long as was planted, within a tenth?
# The emulator's noise is allowed for too: what the workload reports and, beside a
# wait, the time on or behind CPUs, which its measurement cannot keep apart.
def bare: (. // "-") | sub("/[0-9]+$"; "");
def ms: . / 1e5 | round / 10;

.requests as $requests
| $expected | split("\n")[] | select(. != "") | split("\t")
| . as [$name, $pattern, $text] | ($text | split(" ") | map(tonumber)) as [$planted, $noise]
| ($requests | map(select(.name == $name)) | max_by(.duration_ns) // {segments: []}) as $request
| ($request.segments | group_by([.cause, .where, .culprit, .via])
	| map({story: (.[0] | [.cause, (.where, .culprit | bare), .via // "-"] | join(" ")),
		ns: (map(.duration_ns) | add)})
	| group_by(.story) | map({story: .[0].story, ns: (map(.ns) | add)})
	| map(.matches = (.story | test("^\($pattern)$")))) as $stories
| ($stories | max_by(.ns)) as $top
| ($stories | map(select(.matches).ns) | add // 0) as $found
| (if $pattern | test("^(runn|throttled|interrupt)") then 0
	else [$stories[] | select(.story | startswith("runn")).ns] | add // 0 end) as $working
| if $top.matches and $planted > 5e7
	and $found <= $planted * 1.1 + ($noise // 0) and $found >= $planted * 0.9 - $working
	and ($stories | map(.ns) | add) == $request.duration_ns
	then "right" else "WRONG" end
+ " \($name): \($top.story): \($found | ms) ms of \($planted | ms) planted"

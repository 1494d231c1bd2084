# SPDX-License-Identifier: GPL-2.0-or-later
# The sums in headings and footers agree with what they sum.
# shellcheck shell=bash source=tests/cli/lib.sh
. "$ROOT/tests/cli/lib.sh"
# shellcheck source=tests/cli/generated-lib.sh
. "$ROOT/tests/cli/generated-lib.sh"

generate 8 trace

# Every verb counts the events of the part that it was asked for.
for verb in sched explain; do
	"$CANOPY" $verb trace --to 400us --json | jq .window.events
done >counts
assert_eq "$(sort -u counts)" "$("$CANOPY" stream trace --to 400us | wc -l)"

# The line that sums a path by program agrees with its segments.
"$CANOPY" explain trace --slowest 1 >text
"$CANOPY" explain trace --slowest 1 --json >path.json
assert_within "$(grep -oP '^  where:.* worker \K[0-9.]+' text)" \
	"$(jq '[.requests[0].segments[] | select(.where | startswith("worker/")).duration_ns] | add / 1000' path.json)" 1
pass

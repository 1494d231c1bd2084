# SPDX-License-Identifier: GPL-2.0-or-later
# A million folded lines as each output, and 100,000 requests compared.
# shellcheck shell=bash source=tests/cli/lib.sh
. "$ROOT/tests/cli/lib.sh"

measure() {
	/usr/bin/time -o usage -f '%U %S %M' "$CANOPY" "${@:2}" >/dev/null
	awk -v what="$1" '{ printf "%-44s %6.2f s CPU %5d MiB\n", what, $1 + $2, $3 / 1024 }' usage
}

# Random walks, 8 to 32 frames deep, through 20,000 functions that each call a few others.
awk 'BEGIN {
	srand(1)
	for (line = 0; line < 1000000; line++) {
		stack = "app" (at = int(4 * rand()))
		for (depth = 7 + int(25 * rand()); depth; depth--) {
			at = (at * 7 + 1 + int(6 * rand() * rand() * rand())) % 20000
			stack = stack ";module" at % 50 "::function" at
		}
		print stack, 1 + int(20 * rand() * rand())
	}
}' >shuffled
LC_ALL=C sort shuffled >sorted
echo "$(wc -l <sorted) lines, $("$CANOPY" flame sorted --folded | wc -l) distinct stacks, $(du -m sorted | cut -f1) MiB"
measure "  to SVG, sorted as collapsers write them" flame sorted -o out.svg
measure "  to SVG, in no order" flame shuffled -o out.svg
measure "  to HTML" flame sorted -o out.html
measure "  top functions" flame sorted
measure "  diff" diff sorted shuffled
echo "  the SVG has $(du -k out.svg | cut -f1) KiB, and the page $(du -k out.html | cut -f1) KiB"
rm sorted shuffled

awk -v count=100000 -v delay=20000 -v seed=1 -f "$ROOT/tests/cli/request-kinds.awk" >all.json
echo "100000 requests, $(wc -l <all.json) spans, $(du -m all.json | cut -f1) MiB of JSON"
measure "  diff --slow: read, grouped and compared" diff all.json --slow

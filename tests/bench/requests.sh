# SPDX-License-Identifier: GPL-2.0-or-later
# Importing, grouping, explaining and comparing requests; what a mark costs while off.
# shellcheck shell=bash source=tests/cli/lib.sh
. "$ROOT/tests/cli/lib.sh"

measure() {
	/usr/bin/time -o usage -f '%U %S %M' "$CANOPY" "${@:2}" >/dev/null
	awk -v what="$1" '{ printf "%-44s %6.2f s CPU %5d MiB\n", what, $1 + $2, $3 / 1024 }' usage
}

plant() {
	awk -v count="$1" -v delay=20000 -v seed="$2" -f "$ROOT/tests/cli/request-kinds.awk"
}

for count in 10000 100000; do
	plant $count 1 >all.json
	echo "$count requests, $(wc -l <all.json) spans, $(du -m all.json | cut -f1) MiB of JSON"
	measure "  requests" requests all.json
	measure "  requests --groups" requests all.json --groups
	measure "  explain" explain all.json
	measure "  explain --json" explain all.json --json
	plant $((count / 2)) 2 >before.json
	plant $((count / 2)) 3 >after.json
	measure "  diff of two halves" diff before.json after.json
done
rm all.json before.json after.json
echo "mark.h with no module: $("$WORKLOADS/marked" cost 100000000) ns a call"

# SPDX-License-Identifier: GPL-2.0-or-later
# `explain` over all requests of a generated recording. EXPLAIN_REQUESTS lists the sizes.
# Target: a million requests in 100 million events in 1 GiB, and ten times as long as
# a tenth of them. That needs 4 GiB of disk in TMPDIR or /var/tmp.
# shellcheck shell=bash source=tests/cli/lib.sh
. "$ROOT/tests/cli/lib.sh"

link_with_reader generate bench/explain-generate.c

printf '%9s %11s %7s %9s\n' requests events 'CPU s' 'peak MiB'
for requests in ${EXPLAIN_REQUESTS:-100000 1000000}; do
	./generate "$requests" >trace
	/usr/bin/time -o usage -f '%U %S %M' "$CANOPY" explain trace >"output"
	assert_grep "requests.* $(sed -E ':a;s/([0-9])([0-9]{3})(,|$)/\1,\2\3/;ta' <<<"$requests")" output
	assert_grep 'disk-device' output
	refute grep -q unknown output
	awk -v requests="$requests" -v events="$("$CANOPY" info trace --json | jq .events)" \
		'{ printf "%9d %11d %7.2f %9.0f\n", requests, events, $1 + $2, $3 / 1024 }' usage
done

# SPDX-License-Identifier: GPL-2.0-or-later
# Events are on CLOCK_MONOTONIC's axis, by the cycle counter and by the fallback clock.
# quick: 6.12
# shellcheck shell=bash source=tests/guest/lib.sh
. "$ROOT/tests/guest/lib.sh"

for cycles in 1 0; do
	load_canopy events=mark cycles=$cycles
	"$WORKLOADS/timed_marks" 30
	"$CANOPY" snapshot -o history
	"$CANOPY" stream history --json >events
	# Each mark holds the time just before it, so it lies between that and the next one's.
	assert_jq -s 'map(select(.event == "mark")) | . as $marks | length == 60 and all(range(0; 60; 2);
		$marks[.].ts_ns > ($marks[.].text | tonumber) - 500000 and
		$marks[.].ts_ns < ($marks[. + 1].text | tonumber) + 500000)' events
	((cycles)) || assert_match "$("$CANOPY" status)" monotonic
	unload_canopy
done
pass

# SPDX-License-Identifier: GPL-2.0-or-later
# `sched` against `perf sched latency` on one workload, then alone on generated events.
# Targets: 8 times perf's speed, and twice on perf's own file; under 200 MiB for 100 million events.
# SCHED_LOOPS sizes the workload, and SCHED_EVENTS lists the generated sizes.
# shellcheck shell=bash source=tests/cli/lib.sh
. "$ROOT/tests/cli/lib.sh"
need perf

# measure LABEL RUNS COMMAND...: the least CPU time of the runs, and their peak memory.
measure() {
	local TIMEFORMAT='%3U %3S' run events

	: >seconds
	for ((run = 0; run < $2; run++)); do
		{ time /usr/bin/time -o peak -f %M "${@:3}" >output 2>messages; } 2>>seconds ||
			fail "${*:3}: $(<messages)"
	done
	events=${samples:-$(jq .window.events output)}
	awk '{ print $1 + $2 }' seconds | sort -n | awk -v what="$1" -v events="$events" -v kib="$(<peak)" \
		'NR == 1 { printf "%-34s %11d %7.3f %10.1f %9.1f\n", what, events, $1, events / $1 / 1e6, kib / 1024 }'
}

# Both record the same run, each with the events that it chooses for this report.
cat >record.sh <<END
insmod "\$KO" events=none buffer_kb=16384
"\$CANOPY" record --events sched -o run.trace -- \
	perf sched record -q -m 64M -o perf.data -- \
	taskset -c 0 perf bench sched pipe -l ${SCHED_LOOPS:-150000}
END
guest --memory 2048 -t 900 record.sh >recording 2>&1 || fail "$(<recording)"

printf '%-34s %11s %7s %10s %9s\n' '' events 'CPU s' 'million/s' 'peak MiB'
samples=$(perf report -f -i perf.data --stats | awk '/SAMPLE events/ && !n++ { print $3 }')
measure 'perf sched latency' 5 perf sched -f -i perf.data latency
measure 'canopy-read sched, on perf.data' 5 "$CANOPY" sched perf.data --json
assert_eq "$(jq .window.events output)" "$samples" "the events in perf.data"
samples=
measure 'canopy-read sched' 5 "$CANOPY" sched run.trace --json

link_with_reader generate bench/sched-generate.c
for events in ${SCHED_EVENTS-10000000 100000000}; do
	./generate "$events" >generated.trace
	measure 'generated, by thread' 1 "$CANOPY" sched generated.trace --json
	measure 'generated, by comm' 1 "$CANOPY" sched generated.trace --by comm --json
	assert_jq '.contradictions == 0 and .states[0].unknown_ns == 0' output
done

# SPDX-License-Identifier: GPL-2.0-or-later
# `sched` against `perf sched latency` on one workload, then alone on generated events.
# Targets: 5 times perf's speed; under 200 MiB for 100 million events.
# SCHED_LOOPS sizes the workload, and SCHED_EVENTS lists the generated sizes.
# shellcheck shell=bash source=tests/cli/lib.sh
. "$ROOT/tests/cli/lib.sh"
need perf

# measure LABEL EVENTS COMMAND...: the least CPU time of three runs.
measure() {
	: >runs
	for _ in 1 2 3; do
		/usr/bin/time -a -o runs -f '%U %S %M' "${@:3}" >output 2>messages ||
			fail "${*:3}: $(<messages)"
	done
	awk '{ print $1 + $2, $3 }' runs | sort -n | awk -v what="$1" -v events="$2" \
		'NR == 1 { printf "%-34s %11d %7.2f %10.1f %9.1f\n", what, events, $1, events / $1 / 1e6, $2 / 1024 }'
}

events_in() {
	"$CANOPY" info "$1" --json | jq .events
}

# Both record the same run. perf gets only the events that its report needs.
cat >record.sh <<END
insmod "\$KO" events=none buffer_kb=16384
"\$CANOPY" record --events sched -o run.trace -- \
	perf record -q -a -m 64M -o perf.data -c 1 -R -e sched:sched_switch,sched:sched_waking \
	-e sched:sched_wakeup_new,sched:sched_migrate_task,sched:sched_process_fork -- \
	taskset -c 0 perf bench sched pipe -l ${SCHED_LOOPS:-500000}
END
guest --memory 2048 -t 900 record.sh >recording 2>&1 || fail "$(<recording)"

printf '%-34s %11s %7s %10s %9s\n' '' events 'CPU s' 'million/s' 'peak MiB'
samples=$(perf report -f -i perf.data --stats | awk '/SAMPLE events/ && !n++ { print $3 }')
measure 'perf sched latency' "$samples" perf sched -f -i perf.data latency
measure 'canopy-read sched' "$(events_in run.trace)" "$CANOPY" sched run.trace

cc -std=gnu11 -O2 -I"$ROOT/include" -I"$ROOT/user" -o generate "$ROOT/tests/bench/sched-generate.c" \
	"$ROOT"/build/obj/user/{base,trace}/*.o -lzstd -lxxhash -lm
for events in ${SCHED_EVENTS:-10000000 100000000}; do
	./generate "$events" >generated.trace
	events=$(events_in generated.trace)
	measure 'generated, by thread' "$events" "$CANOPY" sched generated.trace
	measure 'generated, by comm' "$events" "$CANOPY" sched generated.trace --by comm --json
	assert_jq '.contradictions == 0 and .states[0].unknown_ns == 0' output
done

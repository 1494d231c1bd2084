# SPDX-License-Identifier: GPL-2.0-or-later
# Recording scheduler events with canopy-read, trace-cmd and perf: bytes on disk, the
# recorder's memory (its peak counts the mapped rings), and the rate at which each turns
# its file into text.
# shellcheck shell=bash source=tests/cli/lib.sh
. "$ROOT/tests/cli/lib.sh"

need trace-cmd perf

cat >record.sh <<'SCRIPT'
set -e
insmod "$KO" events=none buffer_kb=8192
mountpoint -q /sys/kernel/tracing || mount -t tracefs none /sys/kernel/tracing
events='-e sched:sched_switch -e sched:sched_waking'
measure() { /usr/bin/time -o "$SHARE/$1.memory" -f %M "${@:2}" >/dev/null 2>&1; }
cd /tmp
echo "$WORKLOADS/loop switch 40000" >pair.sh
echo "for i in \$(seq 20); do $WORKLOADS/loop switch 2000 & done; wait" >crowd.sh
for load in pair crowd; do
	command="sh $load.sh"
	measure $load.canopy "$CANOPY" record -e sched -o $load.canopy -- $command
	measure $load.trace-cmd trace-cmd record -b 8192 $events -o $load.trace-cmd $command
	measure $load.perf perf record -a -m 8M --no-buildid $events -o $load.perf -- $command
done
chmod a+r pair.* crowd.*
cp pair.* crowd.* "$SHARE"

# Names that are no longer needed must go: the rings and tables are not anonymous memory.
# The reader keeps a few bytes for each slot in use, so small tables let it level off soon.
rmmod canopy
insmod "$KO" events=none tasks=512 mappings=1024
# Without samples, no cache of symbols grows beside them.
"$CANOPY" record -o /dev/null --events sched,block,tcp,log 2>/dev/null &
for round in 1 2 3 4; do
	"$WORKLOADS/short-lives" 1000
	for run in $(seq 250); do /bin/true; done
	echo "record after $((round * 1250)) processes: $(grep RssAnon /proc/$!/status | xargs)"
done
kill -INT $!
wait
SCRIPT
guest --timeout 900 --memory 1024 record.sh

# report FILE COMMAND...: the command prints the file as text.
report() {
	local events

	events=$("${@:2}" 2>/dev/null | grep -c 'sched_\(switch\|waking\)')
	/usr/bin/time -o usage -f '%U %S' bash -c 'for i in 1 2 3; do "$@"; done' - "${@:2}" &>/dev/null
	awk -v name="$1" -v events="$events" -v bytes="$(stat -c %s "$1")" -v memory="$(<"$1.memory")" '{
		printf "%-16s %8d %14.2f %16d %18.2f\n", name, events, bytes / events, memory / 1024,
			3 * events / ($1 + $2) / 1e6 }' usage
}

printf '%-16s %8s %14s %16s %18s\n' '' events 'bytes an event' 'peak RSS, MiB' 'text, million/s'
for load in pair crowd; do
	report $load.canopy "$CANOPY" stream $load.canopy
	report $load.trace-cmd trace-cmd report -i $load.trace-cmd
	report $load.perf perf script -f -i $load.perf
done

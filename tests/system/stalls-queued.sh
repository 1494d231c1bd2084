# SPDX-License-Identifier: GPL-2.0-or-later
# The stall table has whoever was queued on a CPU that one task kept, even if the scan was too.
# tier: full
# timeout: 120
# arm64: yes
# shellcheck shell=bash source=tests/system/stalls-lib.sh
. "$ROOT/tests/system/stalls-lib.sh"

cat >inside.sh <<'END'
. "$ROOT/tests/guest/stalls-lib.sh"
load_module plant_stall
scan=$(pgrep canopy/stalls)
taskset -pc 0 $$ >/dev/null
# Each of these would break the real-time run.
[[ ! -e /proc/sys/kernel/soft_watchdog ]] || echo 0 >/proc/sys/kernel/soft_watchdog
echo -1 >/proc/sys/kernel/sched_rt_runtime_us
mountpoint -q /sys/kernel/debug || mount -t debugfs none /sys/kernel/debug
server=/sys/kernel/debug/sched/fair_server/cpu1/runtime
[[ ! -e $server ]] || echo 0 >$server

# round NAME SCAN-CPU 'SCAN-POLICY' STEP...: the steps keep CPU 1 for 900 ms. One task is running
# there at the start, and after 300 ms one is woken there and one moves there. One sleeps on.
round() {
	taskset -pc "$2" "$scan" >/dev/null
	chrt -p $3 "$scan"
	beside "asleep-$1" pin=1 ready=up nap=60000
	beside "waker-$1" open=lock flock ready=up await=1.step nap=300
	beside "woken-$1" pin=1 open=lock ready=up flock ready=2.step nap=60000
	beside "mover-$1" ready=up await=1.step compute=300 pin=1 ready=3.step nap=60000
	beside "keeper-$1" pin=1 ready=up await=go ready=1.step "${@:4}" nap=60000
	beside "preempted-$1" pin=1 ready=go compute=1000 ready=4.step nap=60000
	sleep 1.5
	wait_until 60 test -s 2.step -a -s 3.step -a -s 4.step
	sleep 0.6
	end_bystanders
	echo "$1" >>"$SHARE/rounds"
}

round free 0 '-o 0' kernel='preempt-off 900'
round last 1 '-i 0' kernel='preempt-off 900'
round first 1 '-f 50' kernel='preempt-off 900'
round deaf 1 '-o 0' kernel='irqs-off 900'
# There, the threads of interrupts break it.
[[ $KERNEL == *-rt ]] || round rt 1 '-i 0' realtime compute=900
take_snapshots
END
guest --timeout 110 inside.sh
for source in table history; do
	"$CANOPY" stalls $source.canopy --json >$source.json
done

# waited SOURCE NAME KEEPER: sets $began and $ms from its longest stall behind that task.
waited() {
	jq -r --arg name "$2" --arg keeper "$3/" '[.stalls[] | select(.comm == $name and
		(.verdict.text | contains($keeper)))] | max_by(.longest_ns) // empty |
		"\((.end_ns - .longest_ns) / 1e6 | floor) \(.longest_ns / 1e6 | floor)"' "$1.json" >found
	read -r began ms <found || fail "$1: $2 did not wait for $3: $("$CANOPY" stalls "$1.canopy")"
}

assert_grep deaf rounds
while read -r round; do
	# Under load a guest's mdelay() is far off, so the switches in the history give the length.
	waited history "preempted-$round" "keeper-$round"
	exact=$ms start=$began
	waited table "preempted-$round" "keeper-$round"
	echo "$round: preempted for $ms ms, and by the history for $exact"
	((ms >= 400 && ms > exact - 150 && ms < exact + 250)) || fail "$round: $ms ms of $exact"
	for late in woken mover; do
		waited table "$late-$round" "keeper-$round"
		echo "$round: $late came $((began - start)) ms later, and waited $ms ms"
		((began - start >= 200)) || fail "$round: $late waited before it came"
	done
done <rounds
jq -r '.stalls[] | select(.comm | test("^(asleep|waker)-")).verdict.text' table.json >others
! grep keeper others || fail "a task that was not queued there is said to have been"
pass

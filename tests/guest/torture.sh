# SPDX-License-Identifier: GPL-2.0-or-later
# With every source on and tiny tables, under load: loading and unloading, CPU
# hotplug, readers that are stopped and killed, arming that races with them, and
# devices and namespaces that vanish. CANOPY_CYCLES sets the number of cycles.
# tier: full
# timeout: 1800
# shellcheck shell=bash source=tests/guest/lib.sh
. "$ROOT/tests/guest/lib.sh"

everything=default,irq,syscall,offcpu,socket,sample:page-faults,kprobe:vfs_read

# churn COMMAND: repeats it until the end of the test, and counts its successes.
churn() {
	while [[ ! -e stop ]]; do
		"$1" >/dev/null 2>&1 && echo >>"$1.rounds"
	done &
}

disks() {
	modprobe null_blk irqmode=2 && dd if=/dev/nullb0 of=/dev/null count=50 iflag=direct && rmmod null_blk
}

networks() {
	unshare --net sh -c "ip link set lo up && $WORKLOADS/tcp_pair bulk 127.0.0.1 4000 0.1"
}

cpus() {
	echo 0 >/sys/devices/system/cpu/cpu1/online
	echo 1 >/sys/devices/system/cpu/cpu1/online && sleep 1
}

for work in disks networks cpus; do
	churn $work
done
for ((cycle = 0; cycle < ${CANOPY_CYCLES:-50}; cycle++)); do
	load_canopy events=$everything buffer_kb=64 bulk_kb=256 tasks=64 mappings=64 flows=64
	if ((cycle % 5 == 0)); then
		rm -f taken
		"$CANOPY" record -o taken --events "$everything,kprobe:schedule" --freq 997 2>/dev/null &
		reader=$!
		"$CANOPY" disarm 2>/dev/null
		"$CANOPY" arm --events block 2>/dev/null
		wait_until 60 test -s taken
		kill -STOP $reader
		kill -KILL $reader
		wait $reader 2>/dev/null || true
	fi
	wait_until 10 rmmod canopy
done
touch stop
wait
for work in disks networks cpus; do
	assert test -s $work.rounds
done
assert_eq "$(</sys/kernel/debug/kprobes/list)" "" "the kprobes left"
pass

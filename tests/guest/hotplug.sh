# SPDX-License-Identifier: GPL-2.0-or-later
# A CPU that was offline at loading gets its rings, and samples resume each time it returns.
# shellcheck shell=bash source=tests/guest/lib.sh
. "$ROOT/tests/guest/lib.sh"

online=/sys/devices/system/cpu/cpu1/online

# sampled_since MARK
sampled_since() {
	taskset -c 1 "$WORKLOADS/loop" syscall 100000 >/dev/null
	"$CANOPY" snapshot -o history
	"$CANOPY" stream history --json --events sample | sed -n "/\"text\":\"$1\"/,\$p" >events
	grep -q '"cpu":1,"event":"sample".*"comm":"loop"' events
}

echo 0 >$online
load_canopy events=sched,sample
for round in first second; do
	echo 1 >$online
	taskset -c 1 sh -c "echo $round >/dev/canopy-mark"
	wait_until 20 sampled_since $round
	assert_grep "\"cpu\":1,\"event\":\"mark\".*$round" events
	echo 0 >$online
done

# Its history stays while it is away, and nothing was lost on the way up.
"$CANOPY" snapshot -o history
"$CANOPY" stream history --json --events sched >events
assert_grep '"cpu":1,"event":"sched_switch"' events
assert_eq "$(grep cpu_hotplug events | jq -sc 'map([.target_cpu, .online])')" "[[1,true],[1,false],[1,true],[1,false]]"
assert_jq '.lost == 0' <("$CANOPY" info --json history)
unload_canopy
pass

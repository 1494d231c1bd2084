# SPDX-License-Identifier: GPL-2.0-or-later
# The hangs of tests/module/plant_hang.c, and what a post-mortem must say of them.
# shellcheck shell=bash source=tests/system/crash-lib.sh
. "$ROOT/tests/system/crash-lib.sh"

# planting FILE: as in_guest, with the module loaded and these functions.
planting() {
	{
		cat <<'GUEST'
plant() { echo "$*" >/dev/plant-hang; }
blocked() { grep -q '^State:.D' "/proc/$1/status"; }

# as NAME ORDER...: a task of that name gives the order, and stays blocked in it.
as() {
	(echo -n "$1" >/proc/self/comm && plant "${@:2}") &
	echo $! >"$1.tid"
	wait_until 30 grep -q planted_ "/proc/$!/stack"
	wait_until 30 blocked $!
}

# The first is to be the oldest.
plant_deadlocks() {
	plant two
	wait_until 30 blocked "$(pgrep -x ab)"
	wait_until 30 blocked "$(pgrep -x ba)"
	plant three && plant mixed && plant queue 3
}

plant_chains() {
	modprobe -a dm-mod null_blk
	dmsetup create --noudevsync data --table '0 8192 linear /dev/nullb0 0'
	dmsetup suspend --noudevsync data
	as reader hold /dev/dm-0
	as wanter want
	plant line 30 && plant leak && plant lost && plant rt && plant readers
}

# The kernel's own word on the stack of each planted thread, as "TID FUNCTION...".
save_stacks() {
	grep -s . /proc/[0-9]*/stack | awk -F '[/ +]' '
		{ stack[$3] = stack[$3] " " $5 }
		END { for (tid in stack) if (stack[tid] ~ / planted_/) print tid stack[tid] }' >stacks || true
}

crash() {
	taskset -cp 0 $$ >/dev/null
	echo c >/proc/sysrq-trigger
}

load_canopy buffer_kb=64
load_module plant_hang
GUEST
		cat
	} | in_guest "$1"
}

# to_console LOG OPTION... SCRIPT: runs a guest that panics, and then reboots.
to_console() {
	local status=0

	guest --console "$SCRATCH/$1" "${@:2}" 2>guest.err || status=$?
	if [[ $status != 125 ]] || ! grep -aq 'Kernel panic' "$1"; then
		fail "no panic: $(tail -n 30 guest.err)"
	fi
}

functions='def name: sub("/[0-9]+$"; "");
	def task($n): first(.blocked[] | select(.task | name == $n));
	def chain($n): first(.chains[] | select(.waiter | name == $n));
	def has($f): any(.stack[]; .name == $f and .object == "[plant_hang]");'

# tells_of_deadlocks REPORT
tells_of_deadlocks() {
	assert_jq "$functions"'
		([.deadlocks[] | [.tasks[] | [(.task | name), .lock, (.holder | name)]] | sort] | sort) == [
			[["ab", "lock_b", "ba"], ["ba", "lock_a", "ab"]],
			[["ms", "mixed_rwsem", "sm"], ["sm", "mixed_mutex", "ms"]],
			[["xy", "lock_y", "yz"], ["yz", "lock_z", "zx"], ["zx", "lock_x", "xy"]]],
		all(.deadlocks[].tasks[]; has("planted_" + (.task | name))),
		[(task("ms"), task("sm")).waits_for] ==
			if env.KERNEL == "6.12-rt" then ["rt-mutex", "rt-mutex"] else ["rwsem", "mutex"] end,
		([.blocked[] | select(.role == "behind-deadlock") | [(.task | name), .lock, (.holder | name)]] ==
			[range(3) | ["queued", "lock_a", "ab"]]),
		(.summary | test("^Deadlock.* ab/.*lock_b"))' "$1"
}

# tells_of_chains REPORT: on PREEMPT_RT, a rwsem does not keep its last reader.
tells_of_chains() {
	assert_jq "$functions"'
		(chain("wanter") | (.head | name) == "reader" and .doing == "io" and .lock == "disk_lock"),
		(task("reader") | has("planted_hold") and .waits_for == "page" and .device == "dm-0"),
		any(.inflight[]; .device == "dm-0" and (.task | name) == "reader"),
		(chain("middle") | (.head | name) == "dozer" and .doing == "asleep" and .waiters == 31 and
			has("planted_dozer")),
		([.blocked[] | select(.task | name == "lined") | [.lock, (.holder | name), .group]] |
			length == 30 and (unique | length == 1 and .[0][:2] == ["line_outer", "middle"])),
		([.blocked[].task | name] | index("dozer") < index("middle") and
			index("middle") < index("lined")),
		(chain("heir") | (.head | name) == "leaker" and .doing == "gone" and .lock == "leaked_lock"),
		(task("lost") | .waits_for == "completion" and .holder == null and has("planted_lost")),
		(task("rt_waiter") | .waits_for == "rt-mutex" and (.holder | name) == "rt_holder"),
		(task("mw") | .holder == null and .holder_status == "readers" and
			if env.KERNEL == "6.12-rt" then .last_holder == null else (.last_holder | name) == "rm" end)' "$1"
}

# has_the_kernels_stacks REPORT LEAST: /proc leaves out the scheduler's own frames.
has_the_kernels_stacks() {
	# shellcheck disable=SC2016
	assert_jq --rawfile stacks stacks --argjson least "$2" '
		(.blocked | map({ key: "\(.tid)", value: [.stack[].name] }) | from_entries) as $ours |
		[$stacks | split("\n")[] | select(. != "") | split(" ")] | length >= $least,
		(.[] | .[1:] as $theirs | $ours[.[0]] as $stack |
			($stack | map(select(IN($theirs[])))) == $theirs and $stack[-3:] == $theirs[-3:] or
			error("ours \($stack), theirs \($theirs)"))' "$1"
}

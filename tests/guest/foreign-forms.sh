# SPDX-License-Identifier: GPL-2.0-or-later
# The other forms of perf.data and trace.dat, as the tools write them: pipes, stacks, losses,
# version 6, compression, wrapped rings, and a file system on a stacked device.
# tier: full
# timeout: 400
# guest: --disk 64M
# shellcheck shell=bash source=tests/guest/lib.sh
. "$ROOT/tests/guest/lib.sh"
# shellcheck source=tests/system/foreign-lib.sh
. "$ROOT/tests/system/foreign-lib.sh"
need mkfs.ext4 dmsetup

same_counts() {
	local theirs=perf_counts

	[[ $1 != *.dat ]] || theirs=ftrace_counts
	assert_eq "$(canopy_counts "$1")" "$($theirs "$1")" "the counts of $1"
}

# same_sleep COMMAND: "stacks" has the sleep as long as it is in that listing. It is not
# quite what was asked for, as a busy host holds up the guest and its timers.
# The first wake-up ends it: a task that only prepares to sleep can be woken with no switch.
same_sleep() {
	assert_within "$(awk '/hrtimer_nanosleep;do_nanosleep [0-9]+$/ { print $NF }' stacks)" \
		"$("$@" | awk '
			match($0, / [0-9]+\.[0-9]+: /) { ns = substr($0, RSTART, RLENGTH - 2) * 1e9 }
			/sched_switch: +(prev_comm=sleep |sleep:)/ { out = /[ =]S ==>/ ? ns : 0 }
			/sched_waking: +comm=sleep / && out { if (ns - out > most) most = ns - out; out = 0 }
			END { printf "%.0f", most }')" 0.01 "the sleep, in ns,"
}

spin='i=0; while ((i < 30000)); do ((i++)); done'
perf record -q -a -g -e sched:sched_switch -e sched:sched_waking -e cpu-clock -o - -- sleep 0.3 |
	tee pipe.data | "$CANOPY" flame - --off-cpu --comm sleep --format folded >stacks
same_sleep perf script -G --ns -i pipe.data
same_counts pipe.data

perf record -q --call-graph dwarf -F 199 -o dwarf.data -- bash -c "$spin"
same_counts dwarf.data
"$CANOPY" flame dwarf.data --format folded >stacks
assert_grep '^bash;_start;.*;main;.*execute_command' stacks
"$CANOPY" extract dwarf.data -o dwarf.canopy
assert_eq "$("$CANOPY" flame dwarf.canopy --format folded)" "$(<stacks)" "a recording of it"

# One task's switches cannot tell how long it waited, but they can be counted by stack.
perf record -q -g -e sched:sched_switch -o task.data -- sleep 0.1
expect_failure 1 'perf record -a -e sched:sched_switch' "$CANOPY" sched task.data
"$CANOPY" flame task.data --format folded >stacks
assert_grep 'do_nanosleep;schedule;__schedule 1$' stacks

perf record -q -a -m 1 -e 'raw_syscalls:*' -o lost.data -- \
	dd if=/dev/zero of=/dev/null bs=1 count=20000 status=none
same_counts lost.data
"$CANOPY" info lost.data --json >facts
# The totals at the end count only samples, and the kernel's notices miss the last loss.
lost=$(perf report -D -i lost.data 2>/dev/null | awk -F: '/PERF_RECORD_LOST_SAMPLES/ { totals += $NF }
	/PERF_RECORD_LOST:/ { notices += $NF } END { print (totals > notices ? totals : notices) }')
assert_ge "$lost" 1
assert_eq "$(jq .lost facts)" "$lost" "lost samples"

trace-cmd record -q --file-version 6 -e sched:sched_switch -e sched:sched_waking -T \
	-B timers -e timer:hrtimer_expire_entry -o six.dat sleep 0.3 >/dev/null
same_counts six.dat
"$CANOPY" flame six.dat --off-cpu --comm sleep --format folded >stacks
same_sleep trace-cmd report -t -N -i six.dat
"$CANOPY" stream six.dat --where 'function == hrtimer_wakeup' >woken
assert_grep 'timer:hrtimer_expire_entry .*function=hrtimer_wakeup' woken

trace-cmd start -b 8 -e raw_syscalls >/dev/null
dd if=/dev/zero of=/dev/null bs=1 count=2000 status=none
trace-cmd stop
trace-cmd extract --compression zstd -o wrapped.dat >/dev/null
trace-cmd reset
same_counts wrapped.dat
"$CANOPY" info wrapped.dat --json >facts
assert_jq '.lost > 0' facts

modprobe dm-delay
dmsetup create --noudevsync slow --table "0 $(blockdev --getsz /dev/vda) delay /dev/vda 0 10"
dmsetup mknodes
mkfs.ext4 -q -E nodiscard,lazy_itable_init=0,lazy_journal_init=0 /dev/mapper/slow
mkdir fs
# Nothing is written by the clock, which only one of the tools might see.
defer sysctl -q vm.dirty_writeback_centisecs="$(sysctl -n vm.dirty_writeback_centisecs)"
sysctl -q vm.dirty_writeback_centisecs=0
mount -o commit=3600 /dev/mapper/slow fs
sync
load_canopy events=none
"$CANOPY" record --events sched,block -o disk.canopy -- \
	perf record -q -a -e 'block:*' -o disk.data -- \
	dd if=/dev/zero of=fs/file bs=256k count=10 oflag=sync status=none
same_counts disk.data
# ext4 is still reading its bitmaps as the two tools start, one after the other.
ios() {
	"$CANOPY" query "$1" --csv "SELECT stacked, op, count(*), sum(bytes), count(service_ns),
		count(completed_ns) FROM io WHERE op != 'read' GROUP BY 1, 2"
}
assert_grep '^1,write,' <(ios disk.canopy)
assert_eq "$(ios disk.data)" "$(ios disk.canopy)" "the I/Os"
pass

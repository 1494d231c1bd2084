# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# shellcheck disable=SC2154 # tests/run sets results and verbose
# Decides whether a test passed, from its status, its output and the kernel's log.

kernel_faults='WARNING:|\bBUG\b|Oops|Kernel panic|general protection fault|Call Trace:|UBSAN:'
kernel_faults+='|INFO: (task .* blocked|rcu|possible|trying to register)|detected stall|soft lockup'
kernel_faults+='|hard LOCKUP|suspected memory leak|list_(add|del) corruption|tainted by a fault'
kernel_faults+='|enqueued on deprecated workqueue'

# record ok|FAIL|skip NAME [NOTE [LOG...]]
record() {
	local text lines=40 why=''

	# The summary repeats the reason, since a CI may keep only the end of the output.
	[[ $1 != FAIL || $# -lt 4 ]] || why=$(grep -asE -m1 '^(TEST-FAILED|status [0-9]+ at) ' "$4" | cut -c -400)
	echo "$1 $2${why:+: ${why#TEST-FAILED }}" >>"$results"
	text=$(printf '%-4s  %s%s' "$1" "$2" "${3:+  ($3)}")
	[[ -z $verbose ]] || lines=+1
	if (($# > 3)) && [[ $1 == FAIL || $verbose ]]; then
		text+=$'\n'$(tail -q -n "$lines" "${@:4}" 2>/dev/null | sed '/^$/d; s/^/      | /')
		text+=$'\n'"      log: ${4#"$ROOT"/}"
	fi
	# One write, because kernels run side by side.
	echo "$text"
}

# first_fault TEST KERNEL_LOG. An allowed fault brings its backtrace and taint.
first_fault() {
	local allowed

	allowed=$(header "$1" allow-log)
	grep -asE "$kernel_faults" "$2" |
		grep -avE -m1 "${allowed:-^$}${allowed:+|Call Trace:|tainted by a fault}" | tr -d '\r'
}

# emulator_failed NAME KERNEL_LOG: the kernel died at a breakpoint that its memory
# did not hold. QEMU can go on running its translation of the breakpoint that the
# kernel sets for a moment to patch code. Or the guest was paused while it measured
# its clock, which then runs many times too fast. Neither says anything about the test.
emulator_failed() {
	if grep -aqs 'tsc: PIT calibration deviates' "$2"; then
		echo "again $1  (the guest measured its clock wrongly)"
		return
	fi
	grep -aqs 'int3: 0000' "$2" && grep -aq 'Code: .* <' "$2" && ! grep -aq 'Code: .* cc <' "$2" &&
		echo "again $1  (the emulator ran a stale breakpoint)"
}

# judge NAME TEST STATUS SECONDS LOG KERNEL_LOG
judge() {
	local name=$1 status=$3 log=$5 fault reason

	fault=$(first_fault "$2" "$6")
	if [[ $status == dead ]]; then
		record FAIL "$name" "the guest died or hung${fault:+: $fault}" "$log" "$6"
	elif [[ $fault ]]; then
		record FAIL "$name" "kernel log: $fault" "$log" "$6"
	elif [[ $status == stuck ]]; then
		record FAIL "$name" "a module would not unload" "$log"
	elif [[ $status == 124 || $status == 137 ]]; then
		record FAIL "$name" "timed out" "$log"
	elif [[ $status != 0 ]] || grep -aq ^TEST-FAILED "$log"; then
		record FAIL "$name" "failed, status $status" "$log"
	elif reason=$(grep -a -m1 ^TEST-SKIPPED "$log"); then
		record skip "$name" "${reason#* }"
	elif grep -aqx TEST-PASSED "$log"; then
		record ok "$name" "$4 s" "$log"
	else
		record FAIL "$name" "ended without 'pass'" "$log"
	fi
}

# SPDX-License-Identifier: GPL-2.0-or-later
# Tiny rings, writers nested up to NMIs, and three readers, one of them stopped:
# each gets produced = delivered + lost on each CPU, and never a torn record.
# timeout: 120
# shellcheck shell=bash source=tests/guest/lib.sh
. "$ROOT/tests/guest/lib.sh"

sees_mark() {
	mark "$2"
	grep -q "$2" "$1"
}

# Prints "CPU DELIVERED+LOST" lines, or what is wrong.
audit() {
	awk -F '[:,]' '
	{ time = $2 + 0; cpu = $4 }
	/"event": ?"lost"/ { match($0, /"count": ?[0-9]+/); seen[cpu] += substr($0, RSTART + 8, RLENGTH - 8); next }
	/"text": ?"ready/ { next }
	{
		match($0, /"text": ?"[^"]*"/)
		split(substr($0, RSTART + 7, RLENGTH - 7), part, /[" ]+/)
		serial = part[2]; filler = part[4]
		letter = substr("abcdefghijklmnopqrstuvwxyz", serial % 26 + 1, 1)
		if (length(filler) != 1 + serial * 7 % 199 || filler ~ "[^" letter "]") print "torn: " $0
		if ((cpu, serial) in delivered) print "twice: " $0
		if (time < last[cpu]) print "out of order: " $0
		delivered[cpu, serial]; last[cpu] = time; seen[cpu]++
	}
	END { for (cpu = 0; cpu in seen; cpu++) print cpu, seen[cpu] }' "$1"
}

load_canopy events=mark buffer_kb=64
cycles=1
[[ $("$CANOPY" status) != *monotonic* ]] || cycles=0
readers=()
for name in first second stopped; do
	"$CANOPY" stream --events mark --json >$name 2>$name.err &
	readers+=($!)
	wait_until 20 sees_mark $name ready
done
kill -STOP "${readers[2]}"
load_module ring_flood marks=10000 cycles=$cycles rings="0x$(awk '$3 == "canopy_rings" { print $1 }' /proc/kallsyms)"
kill -CONT "${readers[2]}"
for name in first second stopped; do
	wait_until 30 sees_mark $name ready-again
done
kill -INT "${readers[@]}"
wait "${readers[@]}"

dmesg | grep 'ring_flood: cpu' | tail -n "$(nproc)" | tee totals
assert_ge "$(awk '{ sum += $NF } END { print sum }' totals)" 1 "the drops above a half-written record"
for name in first second stopped; do
	audit $name >audited
	assert_eq "$(head -n 5 audited)" "$(awk '{ print $(NF - 4), $(NF - 2) }' totals)" "what the $name reader accounts for"
done
for context in t s h n; do
	assert_grep "[0-9] $context [a-z]" first
done
assert_grep '"lost"' stopped
pass

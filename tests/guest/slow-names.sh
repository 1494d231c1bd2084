# SPDX-License-Identifier: GPL-2.0-or-later
# Symbols that are slow to read cost no events, and do not hold up a stream that is watched.
# timeout: 120
# quick: 6.1
# shellcheck shell=bash source=tests/guest/reader-lib.sh
. "$ROOT/tests/guest/reader-lib.sh"

load_canopy events=none bulk_kb=2048

# The next to read /proc/kallsyms is told nothing until end_list.
block_list() {
	mount --bind list /proc/kallsyms
	exec 3<>list
}

has_list_open() {
	[[ $(readlink /proc/"$reader"/fd/*) == */proc/kallsyms* ]]
}

await_reader() {
	wait_until 30 has_list_open
	umount -l /proc/kallsyms
}

# One function to each MiB, wherever the kernel has been put.
end_list() {
	printf 'ffffffff%03x00000 T planted\n' {2048..3072} >&3
	exec 3>&-
}

rounds() {
	local task name value

	for task in /proc/"$reader"/task/*; do
		[[ $(<"$task/comm") == canopy-drain ]] || continue
		while read -r name value; do
			[[ $name != voluntary_ctxt_switches: ]] || echo "$value"
		done <<<"$(<"$task/status")"
	done
}

rounds_exceed() {
	(($(rounds) > $1))
}

mkfifo list
defer umount -q /proc/kallsyms

# More than the ring holds, and enough to be compressed. Each part waits until the
# ring has been looked at.
block_list
"$CANOPY" record --events sample,syscall --freq 20 -o file 2>stderr 3>&- &
reader=$!
await_reader
for _ in {1..4}; do
	taskset -c 0 "$WORKLOADS/loop" syscall 25000 >/dev/null
	wait_until 30 rounds_exceed $(($(rounds) + 2))
done
kill -INT $reader
end_list
wait $reader
"$CANOPY" info --json --strict file >facts
assert_jq '.lost == 0 and .events > 200000' facts
"$CANOPY" --events sample file >text
assert_grep 'sample .*stack=planted' text

mkfifo pipe
cat pipe >watched &
block_list
"$CANOPY" --events sample --freq 20 >pipe 2>stderr 3>&- &
reader=$!
await_reader
mark early
wait_until 30 grep -q text=early watched
assert_grep 'stack=0xffffffff' watched
assert_grep 'kernel frames are addresses until' stderr
end_list
wait_until 30 grep -q stack=planted watched
kill -INT $reader
wait $reader
pass

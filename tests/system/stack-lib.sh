# SPDX-License-Identifier: GPL-2.0-or-later
# For tests that record stacks in a guest and read them on the host, which has
# another kernel and none of the guest's processes.
# shellcheck shell=bash source=tests/cli/lib.sh
. "$ROOT/tests/cli/lib.sh"

# build_shapes OUTPUT [FLAG...]: the stack_shapes workload. It sleeps in OUTPUT_nap.
build_shapes() {
	"${COMPILER:-cc}" -D_GNU_SOURCE -DNAP="${1##*/}_nap" -O2 -fomit-frame-pointer \
		-fno-optimize-sibling-calls -pthread -o "$@" "$ROOT/tests/workloads/stack_shapes.c"
}

# stacks_of EVENT FILE [OPTION...]: "COMM;ROOT;...;LEAF" for each such event.
stacks_of() {
	"$CANOPY" stream --json "${@:2}" | jq -r --arg event "$1" 'select(.event == $event) |
		[.comm, if .user_cut then "[cut]" else empty end, (.stack | reverse[])] | join(";")'
}

# count REGEX FILE
count() {
	grep -cE -- "$1" "$2" || true
}

# share REGEX FILE: the percentage of lines that match.
share() {
	awk -v part="$(count "$@")" 'END { printf "%.1f\n", NR ? 100 * part / NR : 0 }' "$2"
}

# assert_stack COMM REGEX FILE: some stack of that task matches.
assert_stack() {
	grep -E "^$1;" "$3" | sort -u >of-task || fail "$1 has no stacks in $3"
	assert_grep "^$1;$2" of-task
}

# SPDX-License-Identifier: GPL-2.0-or-later
# For tests that sample a real program at every instruction, with stepper.c.
# shellcheck shell=bash source=tests/system/stack-lib.sh
. "$ROOT/tests/system/stack-lib.sh"

link_with_reader stepper cli/stepper.c unit/builder.c

# step PROGRAM [ARGUMENT...]: makes PROGRAM.canopy, and PROGRAM.addresses with a line a sample.
step() {
	./stepper "$1.canopy" "$@" >"$1.addresses"
}

# stepped PROGRAM [OPTION...]: its stacks, root first, in "stacks"; the reader's warnings in "said".
stepped() {
	"$CANOPY" flame --folded "$1.canopy" "${@:2}" 2>said | sed -E 's/^stepped[^;]*;//; s/ [0-9]+$//' >stacks
	assert_ge "$(wc -l <stacks)" 1 "the number of stacks of $1"
}

# assert_all REGEX [FILE]: every stack matches.
assert_all() {
	assert_eq "$(grep -m 5 -vE -- "$1" "${2:-stacks}" || true)" '' "stacks that are not $1"
}

# leaves PROGRAM [OPTION...]: a line a sample, "NAME FILE:LINE < ...", from the innermost inlined call.
leaves() {
	"$CANOPY" stream --inlines --lines --mangled "$1.canopy" "${@:2}" 2>said |
		sed -nE 's/"//g; s/nested\.0/nested/g; s/ \(([^()]*\/)?([^()/]*:[0-9]+)\)/ \2/g; s/.* stack=//p'
}

# agree_with_addr2line PROGRAM ORIGINAL [OPTION...]: at each address of the program that has a line.
agree_with_addr2line() {
	leaves "$1" "${@:3}" >ours
	assert_eq "$(<said)" '' "the warnings for $1"
	"${ADDR2LINE:-addr2line}" -afi -e "$2" <"$1.addresses" | awk '
		/^0x[0-9a-f]+$/ { if (NR > 1) print line; line = ""; next }
		{ name = $0; getline; sub(/ \(discr.*/, ""); sub(/.*\//, ""); line = line name " " $0 " < " }
		END { print line }' >theirs
	assert_eq "$(wc -l <ours)" "$(wc -l <theirs)" "the number of samples of $1"
	paste theirs ours | grep -vE '^[^	]*(\?|:0 )' | sort -u >pairs
	assert_ge "$(count '^[^	]* < [^	]* < ' pairs)" 3 "places in $1 with inlined calls"
	assert_eq "$(awk -F '\t' 'index($2, $1) != 1' pairs | head -n 5)" '' "what addr2line says otherwise of $1"
}

cat >calls.c <<'EOF'
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#define OWN_FRAME __attribute__((noinline, used))
#define INLINED static inline __attribute__((always_inline))
volatile int sink;
const char *volatile word = "12";
void *volatile pointer;
INLINED void innermost(int n)
{
	sink += n;
	sink *= 3;
}
INLINED void inner(int n)
{
	innermost(n);
	sink -= getpid();
	innermost(n + 1);
}
OWN_FRAME void never_called(void) { __asm__(".skip 4096, 0x90"); }
OWN_FRAME void caller(void)
{
#ifndef __clang__
	OWN_FRAME void nested(int n) { inner(n); }
	nested(sink);
#endif
	inner(strlen(word));
	pointer = getppid;
	sink += getppid();
}
OWN_FRAME void never_called_either(void) { __asm__(".skip 8192, 0x90"); }
int main(void)
{
	__asm__ volatile("int3");
	caller();
	__asm__ volatile("int3");
	return 0;
}
EOF

# build_calls OUTPUT [FLAG...]
build_calls() {
	"${COMPILER:-gcc}" -O1 -fomit-frame-pointer -Wl,--build-id calls.c -o "$@"
}

in_main='^_start;[^;]+;[^;]+;main'

# check_linker NAME FLAG...: every stack is whole, and each stub has its target's name.
check_linker() {
	build_calls "$@" -g
	step "./$1"
	stepped "$1"
	assert_all "$in_main(;caller(;.*)?)?\$"
	for target in getpid getppid strlen; do
		[[ $* == *-static* && $target != strlen ]] || assert_grep ";caller;$target@plt\$" stacks
	done
	assert_eq "$(count never_called stacks)" 0 "stacks of $1 with code that never ran"
}

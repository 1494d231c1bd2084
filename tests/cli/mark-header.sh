# SPDX-License-Identifier: GPL-2.0-or-later
# mark.h stands alone in strict C and C++, and files and libraries share its state.
# shellcheck shell=bash source=tests/cli/lib.sh
. "$ROOT/tests/cli/lib.sh"
need c++

cp "$ROOT/include/canopy/mark.h" .
cat >peek.c <<'END'
#include "mark.h"
__attribute__((visibility("default"))) uint64_t PEEK(void);
uint64_t PEEK(void) { return canopy_current().span; }
END
cat >main.cc <<'END'
#include "mark.h"
extern "C" uint64_t in_file(void), in_library(void);
int main()
{
	canopy_scope request;

	canopy_begin(&request, "shared");
	bool same = request.id.span && in_file() == request.id.span && in_library() == request.id.span;
	canopy_end(&request);
	return !same || in_file();
}
END
flags=(-O2 -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror '-DCANOPY_MARK_DEVICE="device"')
cc -std=c99 "${flags[@]}" -DPEEK=in_file -c peek.c
cc -std=c11 "${flags[@]}" -DPEEK=in_library -fPIC -fvisibility=hidden -shared peek.c -o libpeek.so
c++ -std=c++11 "${flags[@]}" main.cc peek.o ./libpeek.so -o main
touch device
assert ./main
assert_grep shared device
pass

# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# For tests that run on the host: those in tests/cli, and those in tests/system,
# which boot their own guests.

# shellcheck source=tests/harness/assert.sh
. "${ROOT:?run tests through tests/run}/tests/harness/assert.sh"

# link_with_reader PROGRAM SOURCE...: the sources are under tests/, and may call the reader's code.
link_with_reader() {
	local program=$PWD/$1 sources=("${@:2}")

	# shellcheck disable=SC2016,SC2046
	(cd "$ROOT" && cc -O2 -o "$program" "${sources[@]/#/tests/}" $(env -u MAKEFLAGS make -s --eval \
		'flags:; @echo $(SOURCE_FLAGS) $(filter-out %/main.o,$(OBJECTS)) $(LIBS)' flags))
}

# guest [OPTION...] COMMAND...: scripts/guest, with the scratch directory
# writable, and current, on both sides.
guest() {
	"$ROOT/scripts/guest" --share "$SCRATCH" "$@"
}

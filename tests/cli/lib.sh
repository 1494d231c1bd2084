# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# For tests that run on the host: those in tests/cli, and those in tests/system,
# which boot their own guests.

# shellcheck source=tests/harness/assert.sh
. "${ROOT:?run tests through tests/run}/tests/harness/assert.sh"

# guest [OPTION...] COMMAND...: scripts/guest, with the scratch directory
# writable, and current, on both sides.
guest() {
	"$ROOT/scripts/guest" --share "$SCRATCH" "$@"
}

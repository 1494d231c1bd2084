# SPDX-License-Identifier: GPL-2.0-or-later
# Must count as skipped.
# shellcheck shell=bash source=tests/guest/lib.sh
. "$ROOT/tests/guest/lib.sh"

need no-such-program
pass

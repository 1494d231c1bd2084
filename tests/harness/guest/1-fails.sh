# SPDX-License-Identifier: GPL-2.0-or-later
# Must fail, although the assertion is in a subshell.
# shellcheck shell=bash source=tests/guest/lib.sh
. "$ROOT/tests/guest/lib.sh"

(assert_eq 1 2) || true
pass

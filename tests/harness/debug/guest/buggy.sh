# SPDX-License-Identifier: GPL-2.0-or-later
# Must fail: each of the debug kernel's checkers has something to report.
# shellcheck shell=bash source=tests/guest/lib.sh
. "$ROOT/tests/guest/lib.sh"

load_module plant_bug
pass

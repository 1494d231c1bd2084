# SPDX-License-Identifier: GPL-2.0-or-later
# Must fail: it never says that it passed.
# shellcheck shell=bash source=tests/guest/lib.sh
. "$ROOT/tests/guest/lib.sh"

true

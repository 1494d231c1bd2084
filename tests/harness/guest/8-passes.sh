# SPDX-License-Identifier: GPL-2.0-or-later
# Must pass, and find nothing of the test before it.
# shellcheck shell=bash source=tests/guest/lib.sh
. "$ROOT/tests/guest/lib.sh"

refute test -e leftover
refute grep -s "^State:.S" "/proc/$(</run/leftover)/status"
pass

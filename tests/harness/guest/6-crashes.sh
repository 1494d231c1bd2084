# SPDX-License-Identifier: GPL-2.0-or-later
# Must fail: the guest dies.
# shellcheck shell=bash source=tests/guest/lib.sh
. "$ROOT/tests/guest/lib.sh"

echo c >/proc/sysrq-trigger
pass

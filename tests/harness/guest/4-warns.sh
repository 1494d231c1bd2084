# SPDX-License-Identifier: GPL-2.0-or-later
# Must fail: the kernel warns, and the log is then wiped.
# shellcheck shell=bash source=tests/guest/lib.sh
. "$ROOT/tests/guest/lib.sh"

load_module plant_warning
dmesg -C
pass

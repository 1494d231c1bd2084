# SPDX-License-Identifier: GPL-2.0-or-later
# Must fail at its time limit.
# timeout: 1
# shellcheck shell=bash source=tests/guest/lib.sh
. "$ROOT/tests/guest/lib.sh"

sleep 1000
pass

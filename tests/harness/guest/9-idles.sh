# SPDX-License-Identifier: GPL-2.0-or-later
# Idle time that the guest skips does not count against the limit.
# guest: --icount
# shellcheck shell=bash source=tests/guest/lib.sh
. "$ROOT/tests/guest/lib.sh"

sleep 3000
pass

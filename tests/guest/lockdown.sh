# SPDX-License-Identifier: GPL-2.0-or-later
# Once the kernel is locked down for confidentiality, there is no data and no arming.
# guest: --append canopy-test=lockdown-cannot-be-undone
# tier: full
# shellcheck shell=bash source=tests/guest/lib.sh
. "$ROOT/tests/guest/lib.sh"

mountpoint -q /sys/kernel/security || [[ ! -d /sys/kernel/security ]] || mount -t securityfs none /sys/kernel/security
[[ -e /sys/kernel/security/lockdown ]] || skip "this kernel has no lockdown"
load_canopy events=log
echo confidentiality >/sys/kernel/security/lockdown
expect_failure 1 'locked down' "$CANOPY" arm --events sched
expect_failure 1 'not permitted' dd if=/dev/canopy bs=8 count=1
"$CANOPY" disarm
refute mark "still armed"
pass

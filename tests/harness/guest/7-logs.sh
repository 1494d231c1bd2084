# SPDX-License-Identifier: GPL-2.0-or-later
# Must fail on the kernel's log alone.
# shellcheck shell=bash source=tests/guest/lib.sh
. "$ROOT/tests/guest/lib.sh"

echo "BUG: planted" >/dev/kmsg
sleep 1000 &
echo $! >/run/leftover
touch leftover
pass

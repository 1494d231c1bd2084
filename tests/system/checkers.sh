# SPDX-License-Identifier: GPL-2.0-or-later
# The debug kernel's checkers are on, and their reports reach the runner.
# tier: full
# kernels: debug
# timeout: 400
# shellcheck shell=bash source=tests/cli/lib.sh
. "$ROOT/tests/cli/lib.sh"

CANOPY_LOGS=$SCRATCH/logs refute "$ROOT/tests/run" --no-build -k "$KERNEL" \
	"$ROOT/tests/harness/debug/guest/buggy.sh" >out
assert_grep '^FAIL  guest/buggy .*kernel log' out
for report in 'BUG: KASAN: slab-out-of-bounds' 'UBSAN: shift-out-of-bounds' 'BUG: sleeping function' \
	'WARNING: possible circular locking' 'suspected memory leak'; do
	assert_grep "$report" "logs/$KERNEL/guest/buggy.dmesg"
done
pass

# SPDX-License-Identifier: GPL-2.0-or-later
# The runner fails each kind of bad guest test, for the right reason, and goes on.
# tier: full
# kernels: 6.12
# shellcheck shell=bash source=tests/cli/lib.sh
. "$ROOT/tests/cli/lib.sh"

CANOPY_LOGS=$SCRATCH/logs refute "$ROOT/tests/run" --no-build -k "$KERNEL" \
	"$ROOT"/tests/harness/guest/*.sh >out
assert_grep '^FAIL  guest/1-fails .*failed, status' out
assert_grep "^FAIL  guest/2-silent .*without 'pass'" out
assert_grep '^skip  guest/3-skips .*no-such-program' out
assert_grep '^FAIL  guest/4-warns .*tainted by a fault' out
assert_grep '^FAIL  guest/5-hangs .*timed out' out
assert_grep '^FAIL  guest/6-crashes .*guest died.*Kernel panic' out
assert_grep '^FAIL  guest/7-logs .*BUG: planted' out
assert_grep '^ok    guest/8-passes' out
assert_grep '^ok    guest/9-idles' out
assert_eq "$(tail -n 1 out)" "2 passed, 6 failed, 1 skipped"
pass

# SPDX-License-Identifier: GPL-2.0-or-later
# A writer is interrupted at each of its instructions, and the ring stays exact.
# kernels: 6.12
# timeout: 120
# shellcheck shell=bash source=tests/guest/lib.sh
. "$ROOT/tests/guest/lib.sh"

load_module ring_step
read -r cases with_drops < <(dmesg | sed -n 's/.*ring_step: cases \([0-9]*\) with_drops/\1/p' | tail -n 1)
assert_ge "$cases" 500 "the number of interruptions"
assert_ge "$with_drops" 20 "the number of cases that lapped a writer"
pass

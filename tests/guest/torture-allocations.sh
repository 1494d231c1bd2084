# SPDX-License-Identifier: GPL-2.0-or-later
# Each allocation made under the module's code while it loads fails in turn. The
# module loads or refuses, and leaves nothing behind; kmemleak is the witness.
# tier: full
# kernels: debug
# timeout: 3000
# guest: --one-thread
# allow-log: vmalloc error
# shellcheck shell=bash source=tests/guest/torture-lib.sh
. "$ROOT/tests/guest/torture-lib.sh"

for kind in /sys/kernel/debug/{failslab,fail_page_alloc}; do
	echo 0 >"$kind/verbose"
	echo N >"$kind/ignore-gfp-wait"
	# Where x86-64 keeps modules. KASLR may put the kernel anywhere below.
	echo 0xffffffffc0000000 >"$kind/require-start"
	echo 0xffffffffff000000 >"$kind/require-end"
	echo 32 >"$kind/stacktrace-depth"
done
echo N >/sys/kernel/debug/fail_page_alloc/ignore-gfp-highmem
echo 0 >/sys/kernel/debug/fail_page_alloc/min-order

strip -g -o canopy.ko "$KO"
"$WORKLOADS/fail_each" canopy.ko "events=$everything ${tiny[*]}" | tee outcome
assert_jq '.refused >= 30 and .loaded >= 1' outcome
assert_eq "$(</sys/kernel/debug/kprobes/list)" "" "the kprobes left"
refute grep canopy /proc/misc
load_canopy events=$everything
assert_still_records
assert_unloads_cleanly
pass

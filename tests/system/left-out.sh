# SPDX-License-Identifier: GPL-2.0-or-later
# With headers that lack one tracepoint and give another a new prototype, the
# build and the status name both, and the rest of their group is recorded.
# tier: full
# kernels: 6.12
# timeout: 300
# shellcheck shell=bash source=tests/cli/lib.sh
. "$ROOT/tests/cli/lib.sh"

dir=$("$ROOT/scripts/kernel" "$KERNEL")
mkdir -p tree planted/trace/events
sed -e 's/block_rq_merge/block_rq_renamed/' \
	-e '/^TRACE_EVENT(block_rq_requeue/,/TP_ARGS/ { s/request \*rq/&, int why/; s/TP_ARGS(rq/&, why/ }' \
	"$dir"/root/usr/src/*-common/include/trace/events/block.h >planted/trace/events/block.h
(cd "$ROOT" && git ls-files Kbuild kmod include | xargs cp --parents -t "$SCRATCH/tree")
MAKEFLAGS='' make -s -C "$dir/build" M="$SCRATCH/tree" CONFIG_DEBUG_INFO_BTF_MODULES= \
	KCFLAGS=-Werror NOSTDINC_FLAGS="-nostdinc -I$SCRATCH/planted" modules 2>&1 | tee said
assert_eq "$(sed -n 's/^canopy: \(.*\) is left out.*/\1/p' said | xargs)" "block_rq_merge block_rq_requeue"

cat >use.sh <<'END'
set -e
modprobe null_blk
insmod tree/canopy.ko
"$CANOPY" status >status
dd if=/dev/nullb0 of=/dev/null count=7 iflag=direct status=none
"$CANOPY" snapshot -o history
END
guest use.sh
assert_grep 'block_rq_merge block_rq_requeue' status
assert_eq "$("$CANOPY" stream history | grep -c 'block_rq_complete.*task=dd/')" 7 "the reads"
pass

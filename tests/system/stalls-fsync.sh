# SPDX-License-Identifier: GPL-2.0-or-later
# Compaction, and an fsync behind another task's writeback on three file systems.
# tier: full
# timeout: 400
# shellcheck shell=bash source=tests/system/stalls-lib.sh
. "$ROOT/tests/system/stalls-lib.sh"
need mkfs.ext4 mkfs.xfs mkfs.btrfs

cat >inside.sh <<'END'
. "$ROOT/tests/guest/stalls-lib.sh"
most=$(awk '/^MemAvailable/ { mib = int($2 / 1024) - 40; print mib < 800 ? mib : 800 }' /proc/meminfo)
beside fragmenter touch="$most" fragment ready=up nap=600000
suffer huge 'memory: short of memory: compaction' = repeat=150 set=/proc/sys/vm/compact_memory:1

sysctl -q vm.dirty_bytes=120000000 vm.dirty_background_bytes=1000000
for type in ext4 xfs btrfs; do
	outruns_disks || break
	slow_disk "$type" 20
	queue=/sys/block/${!type}/queue
	echo mq-deadline >"$queue/scheduler"
	echo 96 >"$queue/nr_requests"
	echo 0 >"$queue/wbt_lat_usec"
	new_file_system $type "${!type}"
	beside bulk open=mnt/bulk write=24 ready=up repeat=100000 rewind write=24
	suffer "fsync-$type" "disk-(queue|device): .*${!type}, (behind|busy with) I/O of bulk/N" = \
		open=mnt/wal repeat=6 commit
done
take_snapshots
trap - EXIT
END
guest --timeout 380 inside.sh
judge_incidents
pass

# SPDX-License-Identifier: GPL-2.0-or-later
# Planted want of memory, dirty pages and I/O limits get their true verdicts.
# tier: full
# timeout: 400
# shellcheck shell=bash source=tests/system/stalls-lib.sh
. "$ROOT/tests/system/stalls-lib.sh"
need mkfs.ext4 mkswap fsfreeze

cat >inside.sh <<'END'
. "$ROOT/tests/guest/stalls-lib.sh"
slow_disk quick 8
slow_disk swap 3
timed_disk slow 900 8
new_file_system ext4 "$quick"

# Who froze it before the module was loaded is not known, and whoever thaws it is not to blame.
thaw_later() {
	(wait_until 60 test -s go && sleep 1 && fsfreeze -u mnt) &
}
unload_canopy
fsfreeze -f mnt
load_canopy buffer_kb=16384
thaw_later
suffer latecomer 'stopped: stopped at a frozen file system' = ready=go open=mnt/late
wait
umount mnt

suffer aio "disk-device: waiting for a (read on )?$slow" "disk-device: waiting for (a read on )?$slow" direct="/dev/$slow" aio
suffer uring "disk-device: waiting for a (read on )?$slow" "disk-device: waiting for (a read on )?$slow" direct="/dev/$slow" uring
cgroup capped "io.max=$(<"/sys/block/$quick/dev") riops=20"
suffer capped "io-limit: held by io.max of /capped on $quick" = "$join" direct="/dev/$quick" read=30
if [[ -e $cgroups/io.cost.model ]]; then
	echo "$(<"/sys/block/$swap/dev") ctrl=user rbps=1000000 rseqiops=20 rrandiops=20" >$cgroups/io.cost.model
	echo "$(<"/sys/block/$swap/dev") enable=1 ctrl=user min=100 max=100" >$cgroups/io.cost.qos
	cgroup costed
	suffer costed 'io-limit: held by io.cost of /costed.*' = "$join" direct="/dev/$swap" read=30
	echo "$(<"/sys/block/$swap/dev") enable=0" >$cgroups/io.cost.qos
fi
# Of the test kernels, only the debug one has this. The disk can never meet the target.
if [[ -e $cgroups/capped/io.latency ]]; then
	null_disk deep irqmode=2 completion_nsec=30000000 hw_queue_depth=32 max_sectors=64
	cgroup guarded "io.latency=$(<"/sys/block/$deep/dev") target=1000"
	cgroup batch
	sh -c "$(inside guarded) dd if=/dev/$deep of=/dev/null bs=4k iflag=direct" &
	cp /bin/dd yielder
	around yielder 'io-limit: held by io.latency of /batch.*' = \
		sh -c "$(inside batch) ./yielder if=/dev/$deep of=/dev/null bs=512k count=50 iflag=direct status=none"
	kill $!
	wait $! || true
fi

new_file_system ext4 "$quick"
if outruns_disks; then
	./incident filler direct=mnt/data write=12
	cgroup app memory.max=48M memory.swap.max=0
	beside memhog "$join" touch=40 ready=up nap=600000
	suffer refault 'memory: short of memory: (refaults|reclaim) in /app, at its limit, which memhog/N fills' = \
		"$join" open=mnt/data repeat=5 read-all
fi
cgroup tight memory.high=16M memory.swap.max=0
beside memhog "$join" touch=15 ready=up nap=600000
suffer high 'memory: short of memory: held by memory.high in /tight, at its limit, which memhog/N fills' = \
	"$join" touch=2
mkswap -q "/dev/$swap"
swapon "/dev/$swap"
sysctl -q vm.page-cluster=0
cgroup small memory.max=32M
suffer reclaim 'memory: short of memory: reclaim in /small, at its limit.*' = "$join" touch=64
echo max >$cgroups/small/memory.max
evict() {
	echo 0 >$cgroups/small/memory.high
	echo max >$cgroups/small/memory.high
	(($(<$cgroups/small/memory.current) < 1000000))
}
beside swapper "$join" touch=3 listen=socket ready=up hear touch say
wait_until 120 evict
around swapper 'memory: waiting .*for swapper/N, which was short of memory: swap-in.*' \
	'memory: short of memory: swap-in.*' ./incident client call=socket say poll=600000
end_bystanders
swapoff "/dev/$swap"

beside backup direct=mnt/shared await=go ready=1.step write=64
suffer inode "disk-(queue|device): waiting for an inode's lock, held by backup/N, which was .*$quick.*" = \
	open=mnt/shared ready=go await=1.step repeat=40 chmod nap=1
fsfreeze -f mnt
thaw_later
# Without the lock tracepoints, the module cannot tell which file system it is.
[[ $(uname -r) == 5.10.* ]] || by=', by fsfreeze/N'
suffer icebound "stopped: stopped at a frozen file system${by:-}" = ready=go open=mnt/new
wait

if outruns_disks; then
	sysctl -q vm.dirty_bytes=16000000 vm.dirty_background_bytes=4000000
	beside bulk open=mnt/bulk write=20 ready=up repeat=1000 rewind write=100
	suffer dirty "dirty-pages: paused for dirty pages on $quick, most of which bulk/N wrote" = open=mnt/log write=8
fi
take_snapshots
trap - EXIT
END
guest --timeout 380 inside.sh
judge_incidents
pass

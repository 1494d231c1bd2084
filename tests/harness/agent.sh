# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# The guest's half of tests/run. Arguments: pairs of a test and its time limit.
# It leaves NAME.log and NAME.dmesg in $SHARE and prints "NAME STATUS" for each.
# Once the kernel cannot be trusted it stops, and the rest get a new boot.
[[ -e /run/guest/control/env ]] || exit 1

loaded_modules() {
	local name rest

	while read -r name rest; do
		[[ $rest != *"${1:-}"* ]] || echo "$name"
	done </proc/modules
}

# Undoes what tests commonly leave behind. Fails if one of our modules stays.
reset_guest() {
	local file name point try

	kill -KILL -1 2>/dev/null
	for file in /sys/devices/system/cpu/cpu*/online; do
		[[ ! -e $file || $(<"$file") == 1 ]] || echo 1 >"$file"
	done
	for ((try = 0; try < 50; try++)); do
		for name in $(loaded_modules '(O'); do
			rmmod "$name" 2>/dev/null
		done
		[[ $(loaded_modules '(O') ]] || break
		sleep 0.2
	done
	while read -r _ point _; do
		[[ $point != "$SCRATCH"/* ]] || umount -l "$point"
	done <<<"$(</proc/mounts)"
	[[ ! -d /run/netns ]] || ip -all netns delete
	[[ ! -d /sys/module/sch_netem ]] || tc qdisc del dev lo root 2>/dev/null
	[[ ! -e /dev/dm-0 ]] || dmsetup remove_all --noudevsync
	[[ ! -e /dev/loop0 ]] || losetup -D
	if [[ -d /sys/module/null_blk ]]; then
		rmdir /sys/kernel/config/nullb/*/ 2>/dev/null
		rmmod null_blk
	fi
	[[ ! -d /sys/module/scsi_debug ]] || rmmod scsi_debug
	rm -rf "$SCRATCH"
	[[ -z $(loaded_modules '(O') ]]
}

# Bad page, oops, warning or soft lockup: a flood can push these out of the log.
damaged() {
	(($(</proc/sys/kernel/tainted) & (1 << 5 | 1 << 7 | 1 << 9 | 1 << 14)))
}

# An object is reported when it is five seconds old and two scans agree.
report_leaks() {
	local kmemleak=/sys/kernel/debug/kmemleak

	[[ -e $kmemleak ]] || return 0
	echo 300 >/run/guest/control/limit
	sleep 5
	echo scan >$kmemleak && echo scan >$kmemleak && cat $kmemleak ||
		echo "BUG: kmemleak is off" >/dev/kmsg
}

export SCRATCH=/tmp/scratch DM_DISABLE_UDEV=1
while (($#)); do
	test=$1 limit=$2
	shift 2
	name=${test##*/} name=${name%.sh}
	echo $((limit + 30)) >/run/guest/control/limit
	# Such a guest can spend minutes of its own time on reading a file, so only the host times it.
	[[ -z ${GUEST_ICOUNT:-} ]] || limit=0
	mkdir "$SCRATCH"
	(cd "$SCRATCH" && exec timeout -k 5 $((limit * CANOPY_TIME_FACTOR)) bash "$test") \
		>>"$SHARE/$name.log" 2>&1
	status=$?
	reset_guest >>"$SHARE/$name.log" 2>&1 || status=stuck
	# A scan is slow, so the last test of a boot answers for the leaks of all.
	(($#)) || report_leaks >>"$SHARE/$name.log" 2>&1
	dmesg -c >"$SHARE/$name.dmesg"
	! damaged || echo "the kernel is tainted by a fault" >>"$SHARE/$name.dmesg"
	echo "$name $status"
	if damaged || [[ $status =~ ^(stuck|124|137)$ ]]; then
		break
	fi
done

# SPDX-License-Identifier: GPL-2.0-or-later
# Disks with planted behaviour.
# shellcheck shell=bash source=tests/guest/lib.sh
. "$ROOT/tests/guest/lib.sh"

export DM_DISABLE_UDEV=1

# null_disk NAME [ATTRIBUTE=VALUE...]: sets $NAME to the kernel's name for it, which
# is NAME except on 5.10.
null_disk() {
	local place=/sys/kernel/config/nullb/$1 setting

	[[ -d /sys/module/null_blk ]] || modprobe null_blk nr_devices=0
	[[ -d ${place%/*} ]] || mount -t configfs none /sys/kernel/config
	mkdir "$place"
	defer rmdir "$place"
	for setting in size=64 "${@:2}" power=1; do
		echo "${setting#*=}" >"$place/${setting%=*}"
	done
	[[ -e /sys/block/$1 ]] && setting=$1 || setting=nullb$(<"$place/index")
	declare -g "$1=$setting"
}

# mapped_disk NAME TABLE: sets $mapped to the kernel's name for it.
mapped_disk() {
	local place

	dmsetup create "$1" --table "$2"
	defer dmsetup remove --retry "$1"
	for place in /sys/block/dm-*; do
		# shellcheck disable=SC2034
		[[ $(<"$place/dm/name") != "$1" ]] || mapped=${place##*/}
	done
}

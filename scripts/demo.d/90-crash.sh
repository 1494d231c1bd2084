# SPDX-License-Identifier: GPL-2.0-or-later
# title: A crash, and its post-mortem from the dump alone
# where: host
# shellcheck shell=bash

cat >crash-before.sh <<'EOF'
insmod "$KO"
modprobe -a dm-mod null_blk
dmsetup create --noudevsync data --table '0 2048 linear /dev/nullb0 0'
echo 'backup: freezing the volume' >/dev/canopy-mark
dmsetup suspend --noudevsync data
cp /bin/dd /tmp/database
/tmp/database if=/dev/zero of=/dev/dm-0 oflag=direct bs=16k seek=7 count=1 &
taskset -c 0 sha256sum /dev/zero &
sleep 2
echo 'watchdog: the database does not answer' >/dev/canopy-mark
taskset -cp 1 $$ >/dev/null
echo c >/proc/sysrq-trigger
EOF
cat >crash-after.sh <<'EOF'
makedumpfile --message-level 4 -F -l -d 31 /proc/vmcore >/tmp/crash.dump
install -m 600 /tmp/crash.dump .
EOF

echo
echo "A guest's volume freezes under its database, the guest panics, and kdump saves a dump."
echo "No reader ever ran in it, and there is no vmlinux here."
"$ROOT/scripts/guest" --share "$SHARE" --memory 768 --timeout 300 --capture crash-after.sh \
	crash-before.sh
rm crash-before.sh crash-after.sh
show 'canopy-read postmortem crash.dump'

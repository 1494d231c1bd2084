# SPDX-License-Identifier: GPL-2.0-or-later
# title: The stream: scheduler, disk, TCP and sampled stacks from a real kernel
# where: guest
# shellcheck shell=bash

modprobe null_blk
ip link set lo up
cat >work.sh <<'SCRIPT'
echo "work begins" >/dev/canopy-mark
dd if=/dev/zero of=/dev/nullb0 bs=64k count=2 oflag=direct status=none
{ : >/dev/tcp/127.0.0.1/9; } 2>/dev/null
echo "work ends" >/dev/canopy-mark
SCRIPT

show 'canopy-read status'
show 'canopy-read -- bash work.sh >stream.txt'
echo "Of its $(wc -l <stream.txt) lines, the first two of each kind, but for the reader's own:"
awk '!/canopy-(read|drain)/ && seen[$3]++ < 2' stream.txt | cut -c 1-170
show 'canopy-read snapshot -o history.canopy'
show 'canopy-read history.canopy --events block --json | tail -n 2'
rmmod null_blk

# SPDX-License-Identifier: GPL-2.0-or-later
# title: Why was this command slow, and who caused it?
# where: guest
# shellcheck shell=bash

# A disk that takes 100 ms and does one thing at a time.
modprobe null_blk nr_devices=1 gb=1 irqmode=2 completion_nsec=100000000 hw_queue_depth=1
echo mq-deadline >/sys/block/nullb0/queue/scheduler
echo 64 >/sys/block/nullb0/queue/nr_requests
cp /bin/dd /tmp/backup
cp /bin/dd /tmp/database
# Brings the programs in from the host's files, which is slow.
sh -c 'sleep 0'
/tmp/backup if=/dev/nullb0 of=/dev/null bs=3M iflag=direct status=none &
backup=$!
cat >/tmp/checkout <<'END'
sleep 0.5
/tmp/database if=/dev/nullb0 of=/dev/null bs=8k count=1 skip=100000 iflag=direct status=none
END
show 'canopy-read record -o checkout.canopy -- sh /tmp/checkout'
kill $backup
wait $backup || true
show 'canopy-read explain checkout.canopy'
rmmod null_blk

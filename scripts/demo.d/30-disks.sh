# SPDX-License-Identifier: GPL-2.0-or-later
# title: A backup fills a disk's queue, and a database waits with it
# where: guest
# shellcheck shell=bash

# A disk that takes 10 ms and does one thing at a time.
modprobe null_blk nr_devices=1 gb=1 irqmode=2 completion_nsec=10000000 hw_queue_depth=1
echo mq-deadline >/sys/block/nullb0/queue/scheduler
cp /bin/dd /tmp/backup
cp /bin/dd /tmp/database
cat >/tmp/workload <<'END'
/tmp/backup if=/dev/nullb0 of=/dev/null bs=1M count=12 skip=100 iflag=direct status=none &
/tmp/database if=/dev/nullb0 of=/dev/null bs=8k count=30 iflag=direct status=none
wait
END
show 'canopy-read record -e block -o disks.canopy -- sh /tmp/workload'
show 'canopy-read io disks.canopy --over 50ms --top 2'
rmmod null_blk

# SPDX-License-Identifier: GPL-2.0-or-later
# title: Who waited for a CPU, and which calls were slow
# where: guest
# shellcheck shell=bash

cp "$WORKLOADS/sched-plant" /tmp/plant
show 'canopy-read record -e sched,irq -o hogs.canopy -- taskset -c 1 plant hogs 200 >/dev/null'
show 'canopy-read sched hogs.canopy --comm plant --top 2'
show 'canopy-read record -e sched,syscall -o calls.canopy -- plant calls 300 100 >/dev/null'
show 'canopy-read syscalls calls.canopy --comm plant --top 2'

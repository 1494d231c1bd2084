# SPDX-License-Identifier: GPL-2.0-or-later
# title: Who waited for a CPU, and which calls were slow
# where: guest
# shellcheck shell=bash

cp "$WORKLOADS/sched-plant" plant
show 'canopy-read sched --comm plant --top 3 -- taskset -c 1 ./plant hogs 200 2>/dev/null'
show 'canopy-read syscalls --comm plant --top 3 -- ./plant calls 300 100 2>/dev/null'
show 'canopy-read functions -f hrtimer_nanosleep --comm plant -- ./plant calls 1 100 2>/dev/null'

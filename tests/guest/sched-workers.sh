# SPDX-License-Identifier: GPL-2.0-or-later
# io_uring's thread inherits its creator's registers, but is in no system call.
# shellcheck shell=bash source=tests/guest/lib.sh
. "$ROOT/tests/guest/lib.sh"
need perl

load_canopy events=sched
# io_uring_setup, with a polling thread that sleeps after an idle millisecond.
perl -e 'my $params = pack "L5 x100", 0, 0, 2, 0, 1; syscall(425, 4, $params) >= 0 or die $!; sleep 1'
"$CANOPY" snapshot -o history
"$CANOPY" stream history >events
assert_grep 'prev=perl/.*prev_syscall=clock_nanosleep' events
assert_grep 'prev=(iou-sqp|io_uring-sq).* prev_state=S' events
refute grep -E 'prev=(iou-sqp|io_uring-sq).*prev_syscall=' events
pass

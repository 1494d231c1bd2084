# SPDX-License-Identifier: GPL-2.0-or-later
# Switches and wake-ups agree, one by one, with ftrace run alongside.
# shellcheck shell=bash source=tests/guest/lib.sh
. "$ROOT/tests/guest/lib.sh"

trace=/sys/kernel/tracing/instances/witness
load_canopy events=sched
mkdir $trace
defer rmdir $trace
echo 'prev_comm == "loop"' >$trace/events/sched/sched_switch/filter
echo 'comm == "loop"' >$trace/events/sched/sched_waking/filter
echo sched_switch sched_waking >$trace/set_event
taskset -c 1 "$WORKLOADS/loop" switch 500
sleep 0.2
echo 0 >$trace/tracing_on
"$CANOPY" snapshot -o history
"$CANOPY" stream history --json >events

sed -nE 's/.*prev_pid=([0-9]+) .*prev_state=([A-Z+]+) .*next_pid=([0-9]+) .*/\1 \2 \3/p' $trace/trace >expected
grep '"prev_comm":"loop"' events | jq -r '"\(.prev_tid) \(.prev_state) \(.next_tid)"' >switches
assert_ge "$(wc -l <expected)" 1000 "ftrace's switches"
# A task that was woken on its way out is runnable to us, and still asleep to ftrace.
paste -d ' ' expected switches | awk '$1 != $4 || $3 != $6 || ($2 != $5 && $5 != "R")' >differences
assert_eq "$(head -n 3 differences)" "" "the difference from ftrace"
assert_within "$(grep -c ' S ' switches)" "$(grep -c ' S ' expected)" 2 "the sleeps"

sed -nE 's/.*sched_waking: .* pid=([0-9]+) prio=([0-9]+) .*/\1 \2/p' $trace/trace | sort | uniq -c >expected
grep '"sched_waking".*"comm":"loop"' events | jq -r '"\(.tid) \(.prio)"' | sort | uniq -c >wakings
assert_eq "$(<wakings)" "$(<expected)" "the wake-ups"
assert_grep '"comm":"loop".*"waker_comm":"loop","context":"task"' events
assert_grep '"comm":"sleep".*"context":"irq","cause":"timer"|"comm":"sleep".*"context":"softirq","cause":"timer"' events
assert_grep '"prev_comm":"sleep","prev_state":"S".*"prev_syscall":"clock_nanosleep"' events
pass

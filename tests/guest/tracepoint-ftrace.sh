# SPDX-License-Identifier: GPL-2.0-or-later
# Tracepoints of different shapes have the counts and the values that ftrace gives on the same run.
# quick: 6.1
# timeout: 120
# shellcheck shell=bash source=tests/guest/lib.sh
. "$ROOT/tests/guest/lib.sh"

# Each is EVENT, then a jq string for what ftrace prints, or for a part of it.
cat >shapes <<-'EOF'
	sched:sched_process_exec filename=\(.filename) pid=\(.pid) old_pid=\(.old_pid)
	sched:sched_process_fork comm=\(.parent_comm) pid=\(.parent_pid) child_comm=\(.child_comm) child_pid=\(.child_pid)
	sched:sched_stat_runtime runtime=\(.runtime) [ns]
	signal:signal_generate sig=\(.sig) errno=\(.errno) code=\(.code) comm=\(.comm) pid=\(.pid)
	task:task_rename oldcomm=\(.oldcomm) newcomm=\(.newcomm) oom_score_adj=\(.oom_score_adj)
	raw_syscalls:sys_exit NR \(.id) = \(.ret)
	irq:softirq_entry action=\(.vec)
	kmem:kmalloc bytes_req=\(.bytes_req) bytes_alloc=\(.bytes_alloc) gfp_flags=\(.gfp_flags)
	timer:hrtimer_start function=\(.function) expires=\(.expires) softexpires=\(.softexpires)
	sock:inet_sock_set_state sport=\(.sport) dport=\(.dport) saddr=\(.saddr) daddr=\(.daddr) saddrv6=\(.saddr_v6) daddrv6=\(.daddr_v6) oldstate=\(.oldstate) newstate=\(.newstate)
	net:net_dev_queue len=\(.len)
	filelock:flock_lock_inode type=\(.type // .fl_type)
EOF
events=$(cut -d' ' -f1 shapes | paste -sd,)

trace=/sys/kernel/tracing/instances/canopy-test
mountpoint -q /sys/kernel/tracing || mount -t tracefs none /sys/kernel/tracing
mkdir $trace
defer rmdir $trace
echo 0 >$trace/tracing_on
tr , '\n' <<<"$events" >$trace/set_event

# A timer is started with interrupts off, so both tracers have the same hits between two on one CPU.
cp /bin/sleep first
cp /bin/sleep last
cat >work <<-EOF
	echo 1 >$trace/tracing_on
	./first 0.01
	flock lock true
	(: <>/dev/tcp/127.0.0.1/9) 2>/dev/null
	kill -URG \$\$
	./last 0.01
	echo 0 >$trace/tracing_on
EOF
load_canopy events=none
"$CANOPY" record -o both --strict -e "$events" -- taskset -c 0 bash work
"$CANOPY" stream both --json --where 'cpu == 0' >all
between() { awk -v first="$1" -v last="$2" 'on && $0 ~ last { exit } on; $0 ~ first { on = 1 }'; }
timer='.*"function":"hrtimer_wakeup'
between "hrtimer_start.*\"first\"$timer" "hrtimer_start.*\"last\"$timer" <all >ours
cp $trace/per_cpu/cpu0/trace all
timer='-[0-9].* hrtimer_start: .*function=hrtimer_wakeup'
between " first$timer" " last$timer" <all >theirs

# Perf drops a hit on the way out of an interrupt that broke into another. Those are rare, and
# ftrace shows them with interrupts off, in a task's context.
while read -r event shape; do
	jq -r "select(.event == \"$event\") | \"$shape\"" ours >values
	grep -E ": ${event#*:}: " theirs >lines || fail "ftrace has no $event"
	awk 'FILENAME == "values" { value[count++] = $0; next }
		at < count && index($0, value[at + 0]) { at++; next }
		/\] d.\./ && ++dropped <= 2 { next }
		{ print; bad = 1; exit }
		END { exit bad || at < count || !count }' values lines ||
		fail "the $(wc -l <values) hits of $event are not ftrace's $(wc -l <lines)"
done <shapes
pass

# SPDX-License-Identifier: GPL-2.0-or-later
# Prints `seconds` of perf script output at `hz`. The four stacks of "server" take
# 40, 30, 20 and 10 of each hundred samples, except from second 4 to second 6,
# when only "gc" runs. `slower` adds that many more to each hundred in `checksum`.

function sample(comm, tid, stack, frames, depth, file) {
	printf "%s 100/%d [000] %.6f: %10d cpu-clock: \n", comm, tid, 1000 + time, 1e9 / hz
	for (depth = split(stack, frames, ";"); depth; depth--) {
		file = sub(/_k$/, "", frames[depth]) ? "[kernel.kallsyms]" : "/usr/bin/server"
		printf "\t%16x %s+0x10 (%s)\n", 4096 * depth, frames[depth], frames[depth] ~ /\$\$/ ? "/tmp/perf-100.map" : file
	}
	print ""
}

BEGIN {
	for (i = 0; i < seconds * hz; i++) {
		time = (i + 0.5) / hz
		turn = i * 37 % 100
		if (time >= 4 && time < 6)
			sample("gc", 102, "main;collect;mark;mark;mark")
		else if (turn < 40)
			sample("server", 101, "main;serve;parse")
		else if (turn < 70)
			sample("server", 101, "main;serve;reply;write;sys_write_k;tcp_sendmsg_k")
		else if (turn < 90)
			sample("server", 101, "main;serve;Route$$Lambda$" (7 + turn % 2) "/0x0000000800c0" turn % 2 ".apply;render")
		else
			sample("server", 101, "main;serve;reply;checksum")
		if (turn < slower)
			sample("server", 103, "main;serve;reply;checksum")
	}
}

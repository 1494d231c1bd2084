# SPDX-License-Identifier: GPL-2.0-or-later
# The highest rate of system call events that canopy-read, trace-cmd and perf record whole,
# with equal buffers. Target: 3 times the better peer. The guest has one CPU, on which a
# nanosecond is an instruction, so load and recorder share it and the host's load is no matter.
# LOSS_FREE_KIB sizes the buffers, LOSS_FREE_MS each trial, and LOSS_FREE_TOOLS picks the tools.
# shellcheck shell=bash source=tests/cli/lib.sh
. "$ROOT/tests/cli/lib.sh"
need trace-cmd perf

tools=${LOSS_FREE_TOOLS:-canopy trace-cmd perf}
cat >search.sh <<'EOF'
set -e
tools=$1 kib=$2 ms=$3
insmod "$KO" events=none bulk_kb="$kib"
mountpoint -q /sys/kernel/tracing || mount -t tracefs none /sys/kernel/tracing
events='-e raw_syscalls:sys_enter -e raw_syscalls:sys_exit'
cd /tmp

# perf follows only the load: on the whole host it feeds on its own writes, and never rests.
# trial TOOL CALLS_A_SECOND: true if it reports no loss. The fastest such file is kept.
trial() {
	local calls=$(($2 * ms / 1000)) load verdict=whole

	load="$WORKLOADS/paced $2 $calls"
	case $1 in
	canopy) "$CANOPY" record -e syscall -o file -- $load ;;
	trace-cmd) trace-cmd record --no-filter -b "$kib" $events -o file $load ;;
	perf) perf record -m "${kib}K" --no-buildid --no-bpf-event $events -o file -- $load ;;
	esac >said 2>&1 || { cat said && exit 1; }
	read -r achieved cost < <(grep -Ex '[0-9]+ [0-9]+' said)
	if grep -Eqi '\b[1-9][0-9]* (events )?lost|lost [1-9]|(overrun|dropped events): [1-9]' said; then
		verdict=lossy
	elif ((achieved > best)); then
		best=$achieved
		mv file "$1.best"
		echo "$((2 * achieved)) $calls $((cost / 2))" >"$SHARE/$1.result"
	fi
	printf '%-10s asked %9d, achieved %9d events a second: %s\n' \
		"$1" $((2 * $2)) $((2 * achieved)) $verdict
	[[ $verdict == whole ]]
}

# The rate doubles until the CPU is full or events are lost. Then the last step is halved.
search() {
	local best=0 good=0 rate=250000 bad step

	while trial "$1" $rate; do
		((achieved > rate * 9 / 10)) || return 0
		good=$rate rate=$((2 * rate))
	done
	bad=$rate
	for step in 1 2 3; do
		rate=$(((good + bad) / 2))
		if trial "$1" $rate; then good=$rate; else bad=$rate; fi
	done
}

for tool in $tools; do
	search $tool
	install -m 644 $tool.best "$SHARE"
	rm -f $tool.best file*
done
EOF
guest --icount -t 900 search.sh "$tools" "${LOSS_FREE_KIB:-2048}" "${LOSS_FREE_MS:-400}"

as_text() {
	case $1 in
	canopy) "$CANOPY" stream canopy.best ;;
	trace-cmd) trace-cmd report -i trace-cmd.best ;;
	perf) perf script -f -i perf.best -F trace:comm,trace ;;
	esac
}

printf '\n%-10s %16s %10s %10s %24s\n' '' 'events a second' planted 'in file' "load's own ns an event"
for tool in $tools; do
	read -r rate calls cost <"$tool.result"
	found=$(as_text "$tool" | grep -cE 'paced.*(NR 110 |syscall=getppid)')
	printf '%-10s %16d %10d %10d %24d\n' "$tool" "$rate" $((2 * calls)) "$found" "$cost"
	assert_eq "$found" $((2 * calls))
done | tee rates
awk '$1 == "canopy" { own = $2; next } $2 > peer { peer = $2 } END {
	if (own && peer)
		printf "\ncanopy-read records %.1f times the rate of the better peer (target 3)\n", own / peer
}' rates

# SPDX-License-Identifier: GPL-2.0-or-later
# While the host has kprobes switched off, status and the reports say so. Afterwards the hooks
# work again, and ftrace is left in a state that the kernel does not warn of.
# timeout: 90
# shellcheck shell=bash source=tests/guest/lib.sh
. "$ROOT/tests/guest/lib.sh"

switches=(/proc/sys/kernel/ftrace_enabled /sys/kernel/debug/kprobes/enabled)
# On arm64 no kprobe goes through ftrace, and 7.x cannot switch it off.
[[ $HOSTTYPE == x86_64 && $KERNEL != 7.x ]] || switches=("${switches[1]}")
switch_on() { echo 1 | tee "${switches[@]}" >/dev/null; }
defer switch_on

load_canopy
for switch in "${switches[@]}"; do
	echo 0 >"$switch"
	assert_jq '.kprobes_silenced, (.missing_hooks | contains("perf_event_mmap"))' <("$CANOPY" status --json)
	"$WORKLOADS/secret" 600000 &
	spinner=$!
	"$CANOPY" record -o off -- true 2>/dev/null
	expect_failure 1 'kprobes were switched off' "$CANOPY" sched off --strict
	echo 1 >"$switch"
	assert_jq '.kprobes_silenced == false' <("$CANOPY" status --json)
	# The program was loaded unseen.
	"$CANOPY" flame --duration 300ms --comm secret --format folded >stacks
	assert_grep ';main;outer;inner ' stacks
	kill $spinner
	# However short the gap is.
	"$CANOPY" record -o blink -- sh -c "echo 0 >$switch; echo 1 >$switch" 2>/dev/null
	expect_failure 1 'kprobes were switched off' "$CANOPY" sched blink --strict
	"$CANOPY" record -o steady -- sh -c "cat $switch; echo 1 >$switch" &>/dev/null
	"$CANOPY" sched steady --strict >/dev/null
done
unload_canopy

# The kernel checks every site as ftrace's last user goes. This user is at none of Canopy's.
check_sites() {
	switch_on
	echo 'p:check_sites do_mount' >>$tracing/kprobe_events
	echo 1 >$tracing/events/kprobes/check_sites/enable
	echo 0 >$tracing/events/kprobes/check_sites/enable
	echo '-:check_sites' >>$tracing/kprobe_events
}
tracing=/sys/kernel/tracing

load_canopy
echo 0 >"${switches[0]}"
unload_canopy
check_sites

# LTP's ftrace stress flips the switch like this, so it changes in the middle of a removal.
load_canopy
while echo 0 >"${switches[0]}" && echo 1 >"${switches[0]}"; do :; done &
flipper=$!
unload_canopy
kill $flipper
wait $flipper || true
check_sites
pass

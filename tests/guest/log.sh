# SPDX-License-Identifier: GPL-2.0-or-later
# Kernel messages are recorded as dmesg has them, whatever their level, and one
# that is printed in an NMI does not make the kernel warn.
# allow-log: Call Trace:
# shellcheck shell=bash source=tests/guest/lib.sh
. "$ROOT/tests/guest/lib.sh"

load_canopy events=log
echo '<7>[    1.000000] 100%s planted' >/dev/kmsg
# Each other CPU answers from an NMI.
taskset -c 0 sh -c 'echo l >/proc/sysrq-trigger'
answer() { dmesg -t | grep 'NMI backtrace for cpu 1' | tail -n 1 | grep .; }
wait_until 10 answer
"$CANOPY" snapshot -o history
"$CANOPY" stream history --json --events log >events
# shellcheck disable=SC2016
assert_jq -s --arg answer "$(answer)" 'map(.text) |
	index("[    1.000000] 100%s planted") != null, index($answer) != null,
	any(startswith("sysrq: Show backtrace"))' events
pass

# SPDX-License-Identifier: GPL-2.0-or-later
# scripts/guest's links, forwarding, instruction counting and capture kernel.
# tier: full
# kernels: 6.12
# timeout: 300
# allow-log: Kernel panic - not syncing: sysrq
# shellcheck shell=bash source=tests/cli/lib.sh
. "$ROOT/tests/cli/lib.sh"

echo greeting >page
port=$((20000 + RANDOM % 10000))
"$("$ROOT/scripts/kernel" "$KERNEL")/initrd/bin/busybox" httpd -f -p "127.0.0.1:$port" &
guest --link "$SCRATCH/cable,1" -c 'busybox nc -l -p 7000 >received < <(sleep 1000)' &
listener=$!
guest --link "$SCRATCH/cable,2" --forward "$port" -c "
	busybox wget -qO first http://10.0.2.100:$port/page
	busybox wget -qO second http://10.0.2.100:$port/page
	until cat first second >/dev/tcp/10.0.0.1/7000; do sleep 1; done
	until test -s received; do sleep 1; done"
wait "$listener"
assert_eq "$(<received)" $'greeting\ngreeting' "what crossed both networks"

# With --icount, idle time is skipped.
expect_failure 7 '^1 tsc$' guest --icount -c \
	'sleep 3000; echo $(nproc) $(cat /sys/devices/system/clocksource/*/current_clocksource) >&2; exit 7'

echo 'head -c 4 /proc/vmcore | tail -c 3; echo " $(<before)"' >capture.sh
guest --capture capture.sh -c 'echo kept >before; echo c >/proc/sysrq-trigger' >out
assert_eq "$(<out)" "ELF kept" "the capture kernel's output"
pass

# SPDX-License-Identifier: GPL-2.0-or-later
# Loading and unloading with every source on and tiny tables, beside a server, while
# CPUs, disks, network namespaces and processes come and go. CANOPY_CYCLES sets how often.
# tier: full
# kernels: 6.12-rt debug
# timeout: 7200
# guest: --disk 16M
# shellcheck shell=bash source=tests/guest/torture-lib.sh
. "$ROOT/tests/guest/torture-lib.sh"

# From memory: reading it from the host each time would take longer than the rest.
strip -g -o canopy.ko "$KO"
KO=canopy.ko
# Short grace periods leave a late probe the least time to get out.
echo 1 >/sys/kernel/rcu_expedited
defer sh -c 'echo 0 >/sys/kernel/rcu_expedited'
"$WORKLOADS/steady" /dev/vda 50 100000000 >served &
server=$!
churn 5 disks networks processes
churn 20 cpus
for ((cycle = 1; cycle <= ${CANOPY_CYCLES:-1000}; cycle++)); do
	load_canopy events=$everything "${tiny[@]}"
	mark "cycle $cycle"
	unload_canopy
	((cycle % 50)) || echo "$cycle cycles in $SECONDS s"
done
stop_churn
kill $server
wait $server
assert_jq '.rounds > 100' served
load_canopy
assert_still_records
assert_unloads_cleanly
pass

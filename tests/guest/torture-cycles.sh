# SPDX-License-Identifier: GPL-2.0-or-later
# Loading and unloading with every source on and tiny tables, beside a server, while
# CPUs, disks, network namespaces and processes come and go. CANOPY_CYCLES sets how often.
# tier: full
# kernels: 6.12-rt debug
# timeout: 7200
# guest: --disk 16M --one-thread
# shellcheck shell=bash source=tests/guest/torture-lib.sh
. "$ROOT/tests/guest/torture-lib.sh"

# From memory: reading it from the host each time would take longer than the rest.
strip -g -o canopy.ko "$KO"
# Short grace periods leave a late probe the least time to get out.
echo 1 >/sys/kernel/rcu_expedited
defer sh -c 'echo 0 >/sys/kernel/rcu_expedited'
"$WORKLOADS/steady" /dev/vda 10 100000000 >served &
server=$!
churn 20 disks networks processes cpus
"$WORKLOADS/reload" canopy.ko "events=$everything ${tiny[*]}" "${CANOPY_CYCLES:-1000}"
stop_churn
kill $server
wait $server
assert_jq '.rounds > 100' served
load_canopy
assert_still_records
assert_unloads_cleanly
pass

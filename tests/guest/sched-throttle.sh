# SPDX-License-Identifier: GPL-2.0-or-later
# Time without CPU quota against cpu.stat, for a task one level below the limited cgroup.
# shellcheck shell=bash source=tests/guest/lib.sh
. "$ROOT/tests/guest/lib.sh"

mkdir cgroups
mount -t cgroup2 none cgroups
limited=$PWD/cgroups/limited
echo +cpu >cgroups/cgroup.subtree_control
mkdir -p "$limited/below"
defer rmdir "$limited/below" "$limited"
echo '25000 100000' >"$limited/cpu.max"
load_canopy events=none

"$CANOPY" sched --by cgroup --over 20ms --json -- taskset -c 1 sh -c \
	"echo 0 >$limited/below/cgroup.procs; exec $WORKLOADS/sched-plant hog 300" >report.json
throttled_us=$(awk '$1 == "throttled_usec" { print $2 }' "$limited/cpu.stat")
# shellcheck disable=SC2016
assert_jq --argjson want "${throttled_us}000" '
	(.states[] | select(.cgroup == "/limited/below")) as $group |
	$want > 300e6,
	($group.throttled_ns - $want | fabs) < $want * 0.05,
	$group.runnable_ns < $want / 4,
	all(.states[] | select(.cgroup != "/limited/below"); .throttled_ns == 0),
	any(.outliers[]; .state == "throttled" and .culprit == "/limited")' report.json
pass

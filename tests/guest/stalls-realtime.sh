# SPDX-License-Identifier: GPL-2.0-or-later
# The table has the victim of a real-time hog, though the hog takes the CPU where the scan slept.
# kernels: 6.12-rt
# shellcheck shell=bash source=tests/guest/lib.sh
. "$ROOT/tests/guest/lib.sh"

cp "$WORKLOADS/incident" .
load_canopy
scan=$(pgrep -x canopy/stalls)
./incident hog pin=1 realtime ready=up await=go compute=800 &
wait_until 30 test -s up
taskset -cp 1 "$scan"
# With both CPUs allowed again, the thread stays where it is until something moves it.
./incident victim pin=1 nap=300 ready=placed await=free ready=go compute=100 &
wait_until 30 test -s placed
taskset -cp 0,1 "$scan"
echo 1 >free
wait
assert_jq 'any(.verdict.text | test("behind the real-time task hog/"))' <(table_stalls victim)
pass

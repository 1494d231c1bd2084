# SPDX-License-Identifier: GPL-2.0-or-later
# The table blames whoever held a mutex the longest, though a late scan found another holder first.
# kernels: 6.12 6.12-rt
# shellcheck shell=bash source=tests/guest/lib.sh
. "$ROOT/tests/guest/lib.sh"

cp "$WORKLOADS/incident" .
load_canopy
taskset -cp 1 "$(pgrep -x canopy/stalls)"
./incident hog pin=1 realtime ready=up await=go compute=900 &
wait_until 30 test -s up
# The scan is held off for 900 ms. The wait begins at 700, and the mutex changes hands at 1,000.
taskset -c 0 ./incident victim \
	first: take=0 ready=go nap=1000 give=0 . \
	second: await=go nap=300 take=0 nap=600 give=0 . await=go nap=700 take=0
wait
assert_jq '.[0].verdict.text | test("held by second/")' <(table_stalls victim)
pass

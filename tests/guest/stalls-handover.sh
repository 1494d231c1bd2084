# SPDX-License-Identifier: GPL-2.0-or-later
# The table follows a wait for a mutex through a time when it has no owner, as the next has no CPU.
# kernels: 6.12 6.12-rt
# shellcheck shell=bash source=tests/guest/lib.sh
. "$ROOT/tests/guest/lib.sh"

cp "$WORKLOADS/incident" .
load_canopy
taskset -cp 0 "$(pgrep -x canopy/stalls)"
./incident hog pin=1 realtime ready=up await=go nap=400 compute=400 &
wait_until 30 test -s up
# The wait begins at 200 ms. The mutex is given up at 600, and taken again at 800.
taskset -c 0 ./incident victim \
	first: take=0 ready=go nap=600 give=0 . \
	second: pin=1 await=go take=0 nap=1200 give=0 . await=go nap=200 take=0
wait
assert_jq '.[0] | .duration_ns > 1.5e9, (.verdict.text | test("held by second/"))' <(table_stalls victim)
pass

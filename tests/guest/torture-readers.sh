# SPDX-License-Identifier: GPL-2.0-or-later
# Readers that are stopped, killed and forked while they have the rings mapped,
# and that race with each other and with "arm", while CPUs and devices come and go.
# tier: full
# timeout: 600
# shellcheck shell=bash source=tests/guest/torture-lib.sh
. "$ROOT/tests/guest/torture-lib.sh"

status_is() {
	"$CANOPY" status --json | jq -e "$1" >/dev/null
}

stopped_and_killed() {
	rm -f taken
	"$CANOPY" record -o taken --events "$everything,kprobe:schedule" --freq 299 &
	wait_until 120 test -s taken
	kill -STOP $!
	sleep 0.3
	kill -CONT $!
	sleep 0.3
	kill -KILL $!
	wait $! || (($? == 137))
}

streams() {
	"$CANOPY" stream --events block,tcp,irq --duration 200ms
}

arming() {
	{ "$CANOPY" arm --events block && "$CANOPY" disarm && "$CANOPY" arm --events "$everything"; } ||
		{ touch refused && false; }
}

have_all_run() {
	sleep 1
	(($(wc -l <stopped_and_killed.rounds) >= 3 && $(wc -l <streams.rounds) >= 3 && $(wc -l <arming.rounds) >= 3))
}

load_canopy events=$everything buffer_kb=256 bulk_kb=512

# A child that has only an inherited mapping keeps the module, and reads what is new.
"$WORKLOADS/orphan_mapper" >mapper
refute rmmod canopy
mark "for the orphan"
wait_until 30 grep -qx found mapper
wait_until 30 status_is '.readers <= 1'

churn 0 stopped_and_killed streams arming
churn 4 disks networks cpus
wait_until 400 have_all_run
stop_churn
[[ ! -e refused ]] || fail "arming failed: $(cat arming.errors)"

# Only the last standing selection is left of it all.
"$CANOPY" arm --events log
assert status_is '.events == "log,mark"'
assert_still_records
assert_unloads_cleanly
pass

# SPDX-License-Identifier: GPL-2.0-or-later
# A module's frames have their own names after it has gone and another has taken its place,
# those of its init section too, and whether it was loaded before Canopy or after.
# shellcheck shell=bash source=tests/guest/lib.sh
. "$ROOT/tests/guest/lib.sh"

load_module plant_sleep
load_canopy events=offcpu
echo 1 >/sys/module/plant_sleep/parameters/now
rmmod plant_sleep
load_module plant_init
rmmod plant_init
load_module plant_init
"$CANOPY" record -o followed --events offcpu -- rmmod plant_init
"$CANOPY" snapshot -o history

"$CANOPY" stream --json history | grep '"msleep"' >sleeps
# Threads are counted, as msleep() sleeps again if it is woken early.
sleepers() {
	grep "\"msleep\",$1" sleeps | grep -o '"tid":[0-9]*' | sort -u | wc -l
}
assert_eq "$(sleepers '"planted_sleep","set_now"')" 1 "sleepers in the first module"
assert_eq "$(sleepers '"planted_init","do_one_initcall"')" 2 "sleepers in init"
assert_eq "$(sleepers '"planted_exit"')" 2 "sleepers in exit"
"$CANOPY" stream --json followed >events
assert_grep '"msleep","planted_exit"' events
pass

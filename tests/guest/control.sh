# SPDX-License-Identifier: GPL-2.0-or-later
# What is attached is the union of what is asked for; a refusal names its cause and changes nothing.
# shellcheck shell=bash source=tests/guest/lib.sh
. "$ROOT/tests/guest/lib.sh"

# recording TEXT
recording() {
	[[ $("$CANOPY" status --json | jq -r .events) == "$1" ]]
}

for bad in events=shed:'unknown event group .shed.' buffer_kb=1:'must be from 64' tasks=1:'tasks must be' \
	sample_hz=0:'sampling rate' buffer_kb=1048576:'no memory for the rings'; do
	refute insmod "$KO" "${bad%%:*}"
	assert_match "$(dmesg | tail -n 3)" "${bad#*:}" "the log after ${bad%%:*}"
	refute test -e /dev/canopy
done

load_canopy events=block
"$CANOPY" stream --events irq >/dev/null &
wait_until 20 recording block,irq,mark
refute rmmod canopy
"$CANOPY" disarm
assert recording irq,mark
kill -KILL $!
wait_until 20 recording none
refute mark "while disarmed"
assert_eq "$(</sys/kernel/debug/kprobes/list)" "" "the kprobes left while disarmed"

"$CANOPY" arm --events log
expect_failure 2 "unknown event group 'nets'" "$CANOPY" arm --events sched,nets
expect_failure 1 'cannot probe no_such_function' "$CANOPY" arm --events sched,kprobe:no_such_function
expect_failure 1 'cannot probe canopy_share_set' "$CANOPY" arm --events kprobe:canopy_share_set
assert recording log,mark

mark "$(printf 'x%.0s' {1..2000})"
printf 'two\nlines\n' | dd of=/dev/canopy-mark bs=64 iflag=fullblock status=none
echo "a message" >/dev/kmsg
"$CANOPY" snapshot -o history
"$CANOPY" stream history --json >events
assert_jq -s 'map(select(.event == "mark") | [.cut, .text]) == [[true, "x" * 1024], [false, "two\nlines"]]' events
assert_jq -s 'any(.event == "log" and .text == "a message")' events
unload_canopy
pass

# SPDX-License-Identifier: GPL-2.0-or-later
# Block events agree with /proc/diskstats, and carry the planted flags and errors.
# shellcheck shell=bash source=tests/guest/lib.sh
. "$ROOT/tests/guest/lib.sh"

modprobe null_blk nr_devices=0
disk=/sys/kernel/config/nullb/nullb0
mkdir $disk
defer rmdir $disk
for setting in size=64 memory_backed=1 cache_size=1 irqmode=2 completion_nsec=20000 badblocks=+8000-8007 power=1; do
	echo "${setting#*=}" >"$disk/${setting%=*}"
done
echo mq-deadline >/sys/block/nullb0/queue/scheduler
load_canopy events=block,sched

read -ra before </sys/block/nullb0/stat
dd if=/dev/nullb0 of=/dev/null bs=4k count=300 iflag=direct status=none
dd if=/dev/zero of=/dev/nullb0 bs=64k count=40 oflag=direct conv=fsync status=none
dd if=/dev/zero of=/dev/nullb0 bs=4k count=1 seek=2000 oflag=direct,dsync status=none
refute dd if=/dev/nullb0 of=/dev/null bs=4k count=1 skip=1000 iflag=direct status=none
read -ra after </sys/block/nullb0/stat
"$CANOPY" snapshot -o history
"$CANOPY" stream history --json >all
grep '"device":"nullb0"' all >events

# total OPERATION: requests and sectors.
total() {
	jq -rs --arg op "$1" 'map(select(.event == "block_rq_complete" and .op == $op and (.bytes > 0 or $op == "flush")))
		| "\(length) \(map(.bytes) | add / 512)"' events
}

flushes=$((after[15] - before[15]))
assert_eq "$(total read)" "$((after[0] - before[0])) $((after[2] - before[2]))" "reads"
assert_eq "$(total write)" "41 $((after[6] - before[6]))" "writes"
assert_eq "$(total flush)" "$flushes 0" "flushes"
assert_ge $flushes 1 "the flushes"
assert_jq -s 'map(select(.event == "block_rq_issue" and .op == "read")) | length == 301 and all(.comm == "dd")' events
assert_eq "$(jq -c 'select((.error // 0) < 0) | [.event, .sector, .bytes, .error]' events)" '["block_rq_complete",8000,4096,-5]'
assert_jq -s 'map(select(.event == "block_bio_queue" and .fua) | .sector) == [16000]' events
assert_jq -s 'any(.event == "block_bio_queue" and .preflush and .sync and (.fua or .meta or .stacked | not))' events
assert_jq -s 'any(.event == "sched_waking" and .comm == "dd" and .cause == "disk")' events
pass

# SPDX-License-Identifier: GPL-2.0-or-later
# Planted disk delays agree with fio's, and a neighbour that fills a queue is named.
# timeout: 90
# quick: 6.12
# shellcheck disable=SC2154 # null_disk sets them
# shellcheck shell=bash source=tests/guest/io-lib.sh
. "$ROOT/tests/guest/io-lib.sh"
need fio dmsetup

modprobe -a dm-mod dm-delay
null_disk slow irqmode=2 completion_nsec=200000000
null_disk narrow irqmode=2 completion_nsec=50000000 hw_queue_depth=1
null_disk base irqmode=0
echo none >"/sys/block/$narrow/queue/scheduler"
mapped_disk delayed "0 65536 delay /dev/$base 0 250"
load_canopy events=none

"$CANOPY" record --events block -o trace -- \
	fio --output-format=json --output=fio.json --max-jobs=8 --alloc-size=1024 --direct=1 --rw=randread \
	--name=slow --filename="/dev/$slow" --number_ios=11 \
	--name=delayed --filename="/dev/$mapped" --number_ios=9 \
	--name=victim --filename="/dev/$narrow" --number_ios=8 --thinktime=20ms \
	--name=neighbour --filename="/dev/$narrow" --number_ios=12 --rw=randwrite --bs=64k --numjobs=4
"$CANOPY" io trace --json --over 100ms >io.json

# shellcheck disable=SC2016
assert_jq --slurpfile fio fio.json --arg mapped "$mapped" --arg slow "$slow" --arg narrow "$narrow" \
	--arg base "$base" '
	def job($name): $fio[0].jobs[] | select(.jobname == $name) | .read;
	def disk($name): .devices[] | select(.device == $name);
	def near($want): (. - $want | fabs) <= 0.05 * $want;
	def median: .clat_ns.percentile["50.000000"];
	.window.lost == 0,
	(disk($slow) | .count == 11, .service.min_ns >= 2e8, .queue.p50_ns < 2e7,
		(.latency.p50_ns | near(job("slow") | median))),
	(disk($mapped) | .count == 9, .stacked, .service.min_ns >= 2.4e8,
		(.service.p50_ns | near(job("delayed") | median))),
	(disk($base) | .count == 9, .service.p50_ns < 2e7),
	(disk($narrow) | .count == 56, .depth.max == 1, .queue.max_ns >= 1e8,
		.service.min_ns >= 5e7),
	# On 5.10, dm-delay passes its bios down without an event.
	env.KERNEL == "5.10" or (disk($mapped).below == $base and ([.groups[].count] | add) == 76 and
		all(.groups[]; .comm == "fio")),
	any(.outliers[]; .device == $narrow and .op == "read" and .cause == "disk-queue" and
		(.culprit | startswith("fio/")) and .ahead[0].bytes >= 65536),
	all(.outliers[]; .device != $base),
	.unfinished == []' io.json

# An I/O that was stuck before the capture began, and has no event in it.
"$CANOPY" arm --events block
dmsetup suspend delayed
defer dmsetup resume delayed
dd if="/dev/$mapped" of=/dev/null bs=4k count=1 iflag=direct status=none &
reader=$!
wait_until 20 grep -q 'dd) D' "/proc/$reader/stat"
"$CANOPY" io --duration 200ms --json >stuck.json
assert_jq ".window.duration_ns as \$window | .unfinished | length == 1, (.[0] |
	.device == \"$mapped\", .tid == $reader, .at_least, .duration_ns > \$window)" stuck.json
pass

# SPDX-License-Identifier: GPL-2.0-or-later
# Planted limits get the right verdict, statistics agree with TCP_INFO, and trouble
# beside a CPU hog goes to the socket's owner.
# timeout: 90
# shellcheck shell=bash source=tests/guest/lib.sh
. "$ROOT/tests/guest/lib.sh"

pair=$WORKLOADS/tcp_pair

ip netns add far
ip -batch - <<-END
	link add near address 02:00:00:00:00:01 type veth peer name far address 02:00:00:00:00:02 netns far
	address add 10.1.0.1/24 dev near
	link set near up
	neighbour add 10.1.0.2 lladdr 02:00:00:00:00:02 dev near
END
ip -n far -batch - <<-END
	address add 10.1.0.2/24 dev far
	link set far up
	neighbour add 10.1.0.1 lladdr 02:00:00:00:00:01 dev far
END

# These two are older than the module, and one never has an event.
"$pair" stuck 127.0.0.1 7004 1 >stuck.json &
"$pair" silent ::1 7005 0 >silent.json &
"$pair" silent 10.1.0.1 7006 0 >listening &
wait_until 20 test -s stuck.json -a -s silent.json -a -s listening
# And this one is in a namespace that its process has left.
nsenter --net=/run/netns/far bash -c "exec 3<>/dev/tcp/10.1.0.1/7006 &&
	exec nsenter --net=/proc/$$/ns/net sh -c 'touch left; exec sleep inf'" &
stray=$!
wait_until 20 test -e left
tc qdisc add dev near root netem delay 20ms loss 8%
load_canopy events=none

"$CANOPY" record --events tcp -o trace -- bash -c "
	nice -n 19 sha1sum /dev/zero &
	hog=\$!
	$pair bulk 10.1.0.2 7001 4 /run/netns/far >lossy &
	lossy=\$!
	$pair slow-reader 127.0.0.1 7002 3 >slow &
	slow=\$!
	$pair idle-sender 127.0.0.1 7003 3 >idle
	(: </dev/tcp/127.0.0.1/7009) 2>/dev/null
	wait \$lossy \$slow
	# The last acknowledgement may be lost too.
	while ss -N far -Ht state last-ack | grep -q .; do sleep 0.1; done
	kill \$hog"
"$CANOPY" tcp trace --json --by comm --over 1ms >tcp.json

# 5.10 reports neither changes of congestion state nor the reasons for drops.
[[ -e /sys/kernel/tracing/events/tcp/tcp_cong_state_set ]] && old=false || old=true
# shellcheck disable=SC2016
assert_jq --argjson old "$old" --slurpfile lossy lossy --slurpfile slow slow --slurpfile idle idle \
	--slurpfile stuck stuck.json --slurpfile silent silent.json \
	--argjson far "$(stat -c %i /run/netns/far)" --argjson stray $stray '
	def sender($port): first(.flows[] | select(.dport == $port)) // {};
	def receiver($port): first(.flows[] | select(.sport == $port)) // {};
	# The FIN, which follows TCP_INFO, may be sent again too.
	def agrees($info): .pid == $info.pid, .owner == "sender/\($info.pid)", .role == "client",
		.connect_ns <= $info.connect_ns, (.estats |
		.DataOctetsOut == $info.bytes_sent, .OctetsRetrans == $info.bytes_retrans,
		.DataSegsOut == $info.data_segs_out, .CurMSS == $info.mss,
		(.SegsRetrans - $info.retransmits | . >= 0 and . <= 4),
		.MinRTT_ns <= $info.min_rtt_ns, .MinRTT_ns <= .SmoothedRTT_ns,
		.SmoothedRTT_ns <= .MaxRTT_ns, .Elapsed_ns >= $info.elapsed_ns,
		(.SndLimTimeRwin_ns - $info.rwnd_limited_ns | fabs) <= 0.05 * $info.elapsed_ns);
	.window.lost == 0,
	(sender(7001) | .verdict == "congestion", agrees($lossy[0]), .retransmits > 0, .drops > 0,
		.estats.CongSignals > 0, .estats.MinRTT_ns >= 2e7, .connect_ns >= 2e7),
	(sender(7002) | .verdict == "receiver", agrees($slow[0]), .estats.ZeroRwinRcvd > 0),
	(sender(7003) | .verdict == "sender", agrees($idle[0]), .limited.sender > 0.95),
	(receiver(7001) | .netns == $far, (.owner | startswith("receiver/")), .role == "server",
		.bytes_received == $lossy[0].bytes_sent - $lossy[0].bytes_retrans + 1),
	(sender(7004) | .limited.receiver > 0.95, .pid == $stuck[0].pid, .bytes_sent == 0,
		.estats.CurAppWQueue == $stuck[0].unsent),
	(sender(7005) | .silent, .pid == $silent[0].pid, .daddr == "::1", .verdict == "sender"),
	any(.flows[]; .dport == 7006 and .netns == $far and .silent and .pid == $stray),
	any(.outliers[]; .kind == "zero-window" and .at_least and (.flow | endswith(":7004"))),
	$old or any(.outliers[]; .kind == "recovery" and .owner == "sender/\($lossy[0].pid)"),
	any(.drops[]; ($old or .reason == "QDISC_DROP") and .service == "10.1.0.2:7001"),
	any(.connects[]; .peer == "127.0.0.1:7009" and .failed == 1),
	any(.resets[]; .service == "127.0.0.1:7009" and .direction == "received" and .count == 1),
	([.. | strings | select(startswith("sha1sum"))] == [])' tcp.json

# Live, by intervals: each has the old connections, and CSV is headed once.
"$CANOPY" tcp --duration 600ms --interval 200ms --port 7005 --csv >series.csv
assert_eq "$(grep -c '^window.start_ns,' series.csv) $(grep -c ':7005' series.csv)" "1 6"
pass

# SPDX-License-Identifier: GPL-2.0-or-later
# Retransmits over a lossy veth pair agree with TCP_INFO, for IPv4 and IPv6.
# timeout: 90
# shellcheck shell=bash source=tests/guest/lib.sh
. "$ROOT/tests/guest/lib.sh"

ip netns add far
ip link add near type veth peer name far netns far
defer ip link delete near
ip address add 10.9.0.1/24 dev near
ip address add fd00::1/64 dev near nodad
ip -n far address add 10.9.0.2/24 dev far
ip -n far address add fd00::2/64 dev far nodad
ip link set near up
ip -n far link set far up
# Lost at the far side: a drop in the sender's own queue is reported to TCP, and never sent.
modprobe ifb numifbs=0
ip -n far link add lossy up type ifb
tc -n far qdisc add dev lossy root netem loss 8% delay 1ms
tc -n far qdisc add dev far ingress
tc -n far filter add dev far ingress matchall action mirred egress redirect dev lossy
load_canopy events=tcp

"$WORKLOADS/tcp_pair" bulk 10.9.0.2 4004 1 /run/netns/far >info-4004
"$WORKLOADS/tcp_pair" bulk fd00::2 4006 1 /run/netns/far >info-4006
"$CANOPY" snapshot -o history
"$CANOPY" stream history --json >events

for peer in 10.9.0.2:4004 '[fd00::2]:4006'; do
	grep -F -- "->$peer\"" events >flow
	assert_ge "$(jq .retransmits "info-${peer##*:}")" 1 "the planted retransmits"
	# TCP_INFO was read before the FIN, which may be lost too.
	assert_eq "$(jq -s 'map(select(.event == "tcp_retransmit_skb" and .state != "FIN_WAIT1" and .state != "CLOSING"))
		| [(map(.segments) | add), (map(.bytes) | add)]' -c flow)" \
		"$(jq -c '[.retransmits, .bytes_retrans]' "info-${peer##*:}")" "the retransmits to $peer"
	assert_jq -s 'map(select(.event == "inet_sock_set_state") | .newstate)[:3] == ["SYN_SENT", "ESTABLISHED", "FIN_WAIT1"]' flow
	assert_jq -s 'any(.event == "tcp_estats" and .state == "ESTABLISHED" and .srtt_ns >= 1000000)' flow
done
pass

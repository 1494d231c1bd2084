# SPDX-License-Identifier: GPL-2.0-or-later
# title: Three slow connections, for three different reasons
# where: guest
# shellcheck shell=bash

ip netns add far
ip link add near type veth peer name far netns far
ip address add 10.1.0.1/24 dev near
ip link set near up
ip -n far address add 10.1.0.2/24 dev far
ip -n far link set far up
tc qdisc add dev near root netem delay 20ms loss 4%
cat >/tmp/workload <<END
exec >/dev/null
$WORKLOADS/tcp_pair bulk 10.1.0.2 7001 3 /run/netns/far &
$WORKLOADS/tcp_pair slow-reader 127.0.0.1 7002 3 &
$WORKLOADS/tcp_pair idle-sender 127.0.0.1 7003 3
wait
END
show 'canopy-read record -e tcp -o tcp.canopy -- sh /tmp/workload'
show 'canopy-read tcp tcp.canopy --comm sender --top 3'
ip netns delete far

# SPDX-License-Identifier: GPL-2.0-or-later
# Planted causes on connections, with the socket group and without.
# quick: 6.12
# shellcheck shell=bash source=tests/guest/explain-lib.sh
. "$ROOT/tests/guest/explain-lib.sh"

flow='[0-9.:]+->[0-9.:]+'
load_canopy events=none

for events in sched,socket sched,tcp; do
	begin_recording $events.trace $events
	plant "loss with $events" "retransmit $flow $flow .*" loss
	plant "reader with $events" "receive-window $flow (reader|$flow) -" slow-reader
	plant "server with $events" 'timer server server socket' slow-server
	end_recording
	verify $events.trace
	mv explained.json $events.json
done
assert_jq '[.requests[].segments[] | select(.cause == "receive-window")] |
	max_by(.duration_ns).culprit | startswith("reader/")' sched,socket.json
pass

# SPDX-License-Identifier: GPL-2.0-or-later
# One host of agent-fleet.sh. usage: NAME PORT
# shellcheck shell=bash source=tests/guest/lib.sh
. "$ROOT/tests/guest/lib.sh"

name=$1 state=/tmp/state
options=(--host "$name" --state "$state" --store "http://10.0.2.100:$2" --credentials "$SHARE/secret" --interval 1s)
idle=(--detail 0 --events log)

holds_batches() {
	local now=("$state"/spool/*.batch)

	((${#now[@]} >= $1))
}

# has_sent COUNT: of those that were kept.
has_sent() {
	local batch sent=0

	for batch in "$SHARE/$name"/*; do
		[[ -e $state/spool/${batch##*/} ]] || sent=$((sent + 1))
	done
	((sent >= $1))
}

kill_agent() {
	kill -KILL "$agent"
	wait "$agent" || true
}

unset http_proxy HTTP_PROXY all_proxy ALL_PROXY
modprobe null_blk
load_canopy events=none

# The servers are stopped, so requests hang and batches gather.
"$WORKLOADS/steady" /dev/nullb0 20 1000000 >/dev/null &
steady=$!
"$CANOPY" agent "${options[@]}" --label run=first --freq 99 --detail 500ms --every 2s --timeout 2s \
	--metrics /tmp/canopy.prom --dataset 'SELECT count(*) AS reads FROM io' &
agent=$!
wait_until 30 test -d $state/spool
echo "planted I/O error on $name" >/dev/kmsg
wait_until 60 grep -qs 'what="spells"' /tmp/canopy.prom
wait_until 60 grep -q '^canopy_samples_total' /tmp/canopy.prom
"$WORKLOADS/steady" /dev/nullb0 0 1000 >/dev/null
batches=("$state"/spool/*.batch)
wait_until 60 holds_batches $((${#batches[@]} + 3))
kill_agent
kill $steady
mkdir "$SHARE/$name.new"
cp $state/spool/*.batch "$SHARE/$name.new"
mv "$SHARE/$name.new" "$SHARE/$name"
kept=("$SHARE/$name"/*)

# Each agent is killed while it sends, and the next finds the sent batches again.
wait_until 200 test -e "$SHARE/serving"
for count in 1 3 ${#kept[@]}; do
	cp "${kept[@]}" $state/spool
	"$CANOPY" agent "${options[@]}" "${idle[@]}" &
	agent=$!
	wait_until 90 has_sent "$count"
	kill_agent
done

if [[ $name == east ]]; then
	mkdir -p /tmp/both/spool
	cp "$SHARE"/{east,west}/*.batch /tmp/both/spool
	"$CANOPY" agent --state /tmp/both --store /tmp/history.db "${idle[@]}" --duration 1s
	cp /tmp/history.db* "$SHARE"
fi

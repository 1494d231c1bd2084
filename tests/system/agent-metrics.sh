# SPDX-License-Identifier: GPL-2.0-or-later
# node_exporter serves every series of the agent's metrics, with its value.
# tier: full
# kernels: 6.12
# timeout: 200
# shellcheck shell=bash source=tests/cli/lib.sh
. "$ROOT/tests/cli/lib.sh"
need prometheus-node-exporter curl ss

cat >agent.sh <<'END'
. "$ROOT/tests/guest/lib.sh"
modprobe null_blk
load_canopy events=none
"$WORKLOADS/steady" /dev/nullb0 20 1000000 >/dev/null &
"$CANOPY" agent --state /tmp/state --interval 1s --detail 500ms --every 1s --freq 99 \
	--service $'a "quoted\\ name' --metrics "$SHARE/canopy.prom" &
for name in io_seconds_count run_queue_seconds_count samples_total; do
	wait_until 60 grep -qs "^canopy_$name" "$SHARE/canopy.prom"
done
kill $!
wait $!
END
guest -t 180 agent.sh

prometheus-node-exporter --web.listen-address 127.0.0.1:0 --collector.disable-defaults \
	--collector.textfile --collector.textfile.directory "$SCRATCH" &
exporter=$!
defer kill $exporter
address() { ss -Hltnp | awk -v pid="pid=$exporter," 'index($0, pid) { print $4 }' | grep .; }
wait_until 30 address
curl -sS --noproxy '*' --max-time 30 "http://$(address)/metrics" >served

# Each program has its own way to write a number, and its own order of labels.
values() {
	awk '/^canopy_/ { name = $1; sub(/\{.*/, "", name); printf "%s %.9g\n", name, $NF }' "$1" | sort
}
assert_grep '^node_textfile_scrape_error 0$' served
assert_grep '^canopy_io_seconds_count.device="nullb0". [1-9]' served
diff <(values canopy.prom) <(values served)
pass

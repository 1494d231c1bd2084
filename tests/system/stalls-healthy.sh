# SPDX-License-Identifier: GPL-2.0-or-later
# An idle host, and one whose servers are busy and healthy, list no stall.
# tier: full
# timeout: 300
# shellcheck shell=bash source=tests/cli/lib.sh
. "$ROOT/tests/cli/lib.sh"
need nginx wrk redis-server redis-benchmark mkfs.ext4
[[ $KERNEL != debug ]] || skip 'the debug kernel is too slow for that load when instructions are counted'

# Time is counted in instructions, so that a busy machine does not stall the whole guest.
cat >inside.sh <<'END'
. "$ROOT/tests/guest/explain-lib.sh"
cd /tmp
null_disk fast size=256 memory_backed=1
mkfs.ext4 -q "/dev/$fast"
mkdir data
mount "/dev/$fast" data
start_nginx 'listen 8080; location / { return 200; }'
redis-server --dir data --appendonly yes --appendfsync always >/dev/null &
work() {
	wrk -d "$1" -c 20 http://127.0.0.1:8080/ >/dev/null
	redis-benchmark -t set,get -n "$(($1 * 5000))" -c 20 >/dev/null
}
wait_until 60 redis-cli ping >/dev/null
work 1
sleep 0
"$CANOPY" --version >/dev/null
load_canopy
sleep 20
"$CANOPY" snapshot -o "$SHARE/idle.canopy"
work 2
"$CANOPY" snapshot -o "$SHARE/busy.canopy"
trap - EXIT
END
guest --icount --timeout 280 inside.sh

for name in idle busy; do
	"$CANOPY" stalls $name.canopy
	"$CANOPY" stalls $name.canopy --json >$name.json
	# The guest's files are the host's, by 9P, and waits for those are real.
	assert_jq '.window.events > 0, all(.stalls[]; .verdict.text | contains("9P"))' $name.json
done
assert_jq '.window.events > 20000' busy.json
pass

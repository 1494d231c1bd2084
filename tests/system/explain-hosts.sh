# SPDX-License-Identifier: GPL-2.0-or-later
# Three tiers on two guests, whose clocks differ and drift: a client asks a stock
# nginx, which asks another on the second guest, which reads a slow disk.
# quick: 6.1
# shellcheck shell=bash source=tests/cli/lib.sh
. "$ROOT/tests/cli/lib.sh"
need nginx mkfs.ext4 dmsetup

guest --link "$SCRATCH/cable,1" "$ROOT/tests/system/explain-hosts-lib.sh" web &
web=$!
# Clocks count from the boot, so this is the offset between them.
sleep 2
guest --link "$SCRATCH/cable,2" "$ROOT/tests/system/explain-hosts-lib.sh" store
wait $web

flow='[0-9.:]+->[0-9.:]+'
check() {
	"$CANOPY" explain "$@" --slowest 1 --name page 2>notices
	"$CANOPY" explain "$@" --json >explained.json
	jq -r --rawfile expected expected -f "$ROOT/tests/guest/explain.jq" explained.json >verdicts
	cat notices verdicts
	assert_grep ^right verdicts
}

printf 'page\tdisk-device dm-0 nginx socket\t%s\n' "$(<served_ns)" >expected
check web.trace store.trace
assert_grep 'clock of store.trace is .* and gains .*: aligned to \+/- ' notices
# Its clock was made 2% fast. Each guest's own calibration is off by a little too.
# On PREEMPT_RT an interrupt's thread may hold a lock on the path.
# shellcheck disable=SC2016
assert_jq '.clocks[0] as $fit |
	($fit.drift_ns - 0.02 * $fit.span_ns | fabs) <= 2 * $fit.bound_ns + 0.005 * $fit.span_ns,
	$fit.span_ns > 2e9, ($fit.offset_ns | fabs) > 3 * $fit.bound_ns,
	(.requests[] | select(.name == "page").segments |
		([.[].host] | unique == ["store", "web"]),
		max_by(.duration_ns).host == "store",
		([.[] | select(.cause == "running") | "\(.host) \(.where | split("/")[0])"] | unique |
			map(select(endswith(" irq") | not)) == ["store nginx", "web api", "web nginx"]),
		all(.[]; .cause != "unknown"))' explained.json
check store.trace web.trace

# Alone, the first host can say only whom it waited for.
printf 'page\tpeer %s 10.0.0.2:80 socket\t%s\n' "$flow" "$(<asked_ns)" >expected
check web.trace
pass

# SPDX-License-Identifier: GPL-2.0-or-later
# A capture takes no samples from the flight recorder, and its bulk rings go when it ends.
# A profile whose stacks have been overwritten states the window that is left.
# quick: 6.12
# shellcheck shell=bash source=tests/guest/lib.sh
. "$ROOT/tests/guest/lib.sh"

samples() {
	"$CANOPY" stream "$1" --json --events sample --comm secret | jq -sc 'group_by(.hz) | map([.[0].hz, length])'
}

load_canopy bulk_kb=256
"$CANOPY" record -o capture --events sample --freq 396 --stack-bytes 512 -- "$WORKLOADS/secret" 1500
"$CANOPY" snapshot -o history
read -r fast all < <(samples capture | jq -r 'flatten | join(" ")')
read -r slow kept < <(samples history | jq -r 'flatten | join(" ")')
assert_eq "$fast $slow" "396 99" "the rates of the capture and the history"
assert_within "$((kept * 4))" "$all" 20 "four times the history's samples"

assert_jq '.memory.bulk_bytes == 0' <("$CANOPY" status --json)
# The other reader lets its mappings of them go too.
maps() { (($(grep -c /dev/canopy "/proc/$1/maps") == $2)); }
"$CANOPY" stream --events mark >/dev/null &
draining() { grep -qs canopy-drain "/proc/$1"/task/*/comm; }
wait_until 20 draining $!
mapped=$(grep -c /dev/canopy /proc/$!/maps)
"$CANOPY" syscalls -- true >/dev/null
wait_until 20 maps $! "$mapped"
"$CANOPY" snapshot -o history
expect_failure 1 'has no syscall events' "$CANOPY" syscalls history

"$CANOPY" arm --stack-bytes 16384
# A starved guest takes fewer samples, and so needs longer to fill the ring.
for _ in 1 2 3; do
	"$WORKLOADS/secret" 3000
	"$CANOPY" snapshot -o history
	"$CANOPY" flame history --format folded 2>messages >/dev/null
	! grep -q 'into the window' messages || break
done
assert_grep 'the profile starts .* into the window' messages

# The kernel throttles a counter that goes faster than this.
defer sysctl -q kernel.perf_event_max_sample_rate="$(sysctl -n kernel.perf_event_max_sample_rate)"
sysctl -q kernel.perf_event_max_sample_rate=100
"$CANOPY" flame --freq 2000 --stack-bytes 0 --format folded -- "$WORKLOADS/secret" 500 2>messages >/dev/null
assert_grep 'some CPUs have too few samples' messages
pass

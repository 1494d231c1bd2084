# SPDX-License-Identifier: GPL-2.0-or-later
# A small file that stands for a vast one ends in a refusal that names the limit and the cure.
# shellcheck shell=bash source=tests/cli/lib.sh
. "$ROOT/tests/cli/lib.sh"

# repeated COUNT FILE
repeated() {
	local copies=()

	while ((${#copies[@]} < $1)); do copies+=("$2"); done
	cat "${copies[@]}"
}

# bomb START PIECE: START, then 64 GiB of PIECE over and over, under zstd.
bomb() {
	head -c 16M < <(yes "$2") | zstd -q >piece.zst
	repeated 64 piece.zst >gibibyte.zst
	zstd -q <"$1"
	repeated 64 gibibyte.zst
}

# Memory, whether it is ours or a library's.
cap='out of memory: this needs more than 32.0 MiB, the cap: raise --max-memory'
seq -f 'main;f%.0f 1' 1000000 >wide.folded
expect_failure 1 "$cap" "$CANOPY" flame wide.folded --max-memory 32M
head -n 1000 wide.folded | "$CANOPY" flame - --max-memory 32M --folded >answer
assert_eq "$(wc -l <answer)" 1000 'stacks that fit'
{ echo '{"spans": [' && head -n 1000000 < <(yes '{},') && echo '{}]}'; } | gzip >tree.json.gz
expect_failure 1 "$cap" "$CANOPY" requests tree.json.gz --max-memory 32M
echo 'a 1' | zstd -q --long=27 >window.zst
expect_failure 1 "$cap" "$CANOPY" flame window.zst --max-memory 32M
expect_failure 1 "$cap" "$CANOPY" query "$ROOT/tests/cli/data/version-1.canopy" \
	'SELECT length(randomblob(100000000))' --max-memory 32M
expect_failure 1 "needs more than 32.0 MiB, the limit of 'ulimit -d'" \
	bash -c 'ulimit -d 32768 && exec "$@"' - "$CANOPY" flame wide.folded --max-memory 0
expect_failure 2 'at least 16' "$CANOPY" flame wide.folded --max-memory 500
echo 'max-memory = 1K' >agent.conf
expect_failure 2 'at least 16' "$CANOPY" agent --check --config agent.conf

# Unasked, the cap is at most half of the machine. The reader waits here for its input.
mkfifo pipe
"$CANOPY" flame pipe >/dev/null &
exec {pipe}>pipe
assert_le "$(awk '/^Max data size/ { print $4 }' /proc/$!/limits)" \
	"$(awk '/^MemTotal/ { printf "%.0f", $2 * 512 }' /proc/meminfo)" 'the default cap'
echo 'a 1' >&$pipe
exec {pipe}>&-
wait $!

# Time, where memory would stay flat.
growth='unpack to 25[0-9] MiB, and the limit is 1000 times as much: if you trust it, unpack it first'
long=$(printf '%01020d' 0)
bomb /dev/null "a$long 1" >folded.zst
expect_failure 1 "$growth" "$CANOPY" flame folded.zst
echo '[' >bracket
bomb bracket '{},' >spans.zst
expect_failure 1 "$cap" "$CANOPY" requests spans.zst --max-memory 32M

# The disk. Zeros take none, so a dump may have any number.
xz -dc "$ROOT/tests/cli/data/version-1.vmcore.xz" >dump
bomb dump filler >dump.zst
TMPDIR=$SCRATCH expect_failure 1 "$growth" "$CANOPY" info dump.zst
head -c 400M /dev/zero | cat dump - | zstd -q -1 >idle.zst
TMPDIR=$SCRATCH "$CANOPY" info idle.zst --json >answer 2>/dev/null
assert_jq '.host == "fixture"' answer
if [[ -w /dev/shm && $(stat -f -c %T /dev/shm) == tmpfs ]]; then
	TMPDIR=/dev/shm expect_failure 1 'in /dev/shm would take more than 16.0 MiB, half of the cap on memory' \
		"$CANOPY" info dump.zst --max-memory 32M
fi

# Read again from each line's start, these 4 MB would take minutes.
span='{"traceId": "a1", "id": "1", "name": "whole", "timestamp": 1700000000000000, "duration": 5}'
{ echo "$span" && head -n 2000 < <(yes "[$(printf '"%060d",' {1..32})"); } >open.json
(ulimit -t 10 && "$CANOPY" requests open.json >answer 2>warnings)
assert_grep whole answer
assert_grep 'damaged document' warnings

# A process's attributes are repeated for each of its spans.
for count in 1024 1025; do
	jq -n --argjson count $count '{spans: [{traceID: "a1", spanID: "1", startTime: 1, duration: 5,
		process: {tags: [range($count) | {key: "k\(.)", value: 1}]}}]}' >$count.json
done
"$CANOPY" requests 1024.json >/dev/null
expect_failure 1 'more than 1024 attributes' "$CANOPY" requests 1025.json
pass

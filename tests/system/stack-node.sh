# SPDX-License-Identifier: GPL-2.0-or-later
# Node.js's compiled functions are named from its map, and unwound through to main.
# tier: full
# kernels: 6.12
# timeout: 240
# shellcheck shell=bash source=tests/system/stack-lib.sh
. "$ROOT/tests/system/stack-lib.sh"
need node

cat >busy.js <<'EOF'
function innerLoop(n) {
	let sum = 0;
	for (let i = 0; i < n; i++) sum += Math.sqrt(i);
	return sum;
}
function outerLoop() {
	const start = process.cpuUsage();
	while (process.cpuUsage(start).user < 4e6) innerLoop(100000);
}
outerLoop();
EOF

cat >record.sh <<'EOF'
set -e
insmod "$KO" events=none
cd /tmp
"$CANOPY" record -o "$SHARE/node.canopy" --events sample --freq 199 -- \
	node --perf-basic-prof --interpreted-frames-native-stack --no-turbo-inlining "$SHARE/busy.js"
EOF
guest -t 220 record.sh

stacks_of sample node.canopy --comm node >all
grep innerLoop all >inner
echo "$(wc -l <inner) of $(wc -l <all) samples are in innerLoop; $(share node::Start inner)% reach node::Start"
assert_ge "$(wc -l <inner)" 50 "the number of samples in innerLoop"
assert_ge "$(share ';node::Start;.*;(JS|LazyCompile):[^;]*innerLoop [^;]*busy.js:1' inner)" 95 \
	"the percentage of them that are whole"
assert_stack node '.*outerLoop [^;]*;[^;]*innerLoop' inner
pass

# SPDX-License-Identifier: GPL-2.0-or-later
# A crash dump and recordings that version 1 made in a guest, which must read for ever. Never
# make them again. The dump is cut down to the module's pages and what leads to them.
#
# The guest started "sleeper" and connected to port 7000. Under `record`, a shell wrote the mark
# "begin", had "victim" make 5 reads and then read /dev/urandom, and exited with 3. Then came
# 7 reads, 20 marks, an oops in bash/191 on CPU 1, a mark, 3 reads and 10 marks.
# shellcheck shell=bash source=tests/cli/lib.sh
. "$ROOT/tests/cli/lib.sh"

data=$ROOT/tests/cli/data
sha256sum "$data"/version-1{.canopy,-command.canopy,-oops.canopy,-holed.canopy,.vmcore.xz} | cut -c1-8 >sums
assert_eq "$(xargs <sums)" 'cc8351b7 69f915ee 56df9ddc 19d419f4 9f70ab9b' 'the start of each checksum'

# holds_planted READS MARKS INPUT [OPTION]: the first so many of each, and nothing else.
holds_planted() {
	"$CANOPY" stream --json "${@:3}" >events 2>/dev/null
	assert_jq -s --argjson reads "$1" --argjson marks "$2" '
		def dd($bytes; $skip; $count): range($count) | ["victim", ($skip + .) * $bytes / 512, $bytes];
		map(select(.event == "block_rq_issue" and .device == "nullb0") | [.comm, .sector, .bytes]) ==
			[dd(8192; 100; 5), dd(16384; 200; 7), dd(32768; 300; 3)][:$reads],
		map(select(.event == "mark") | .text) ==
			["begin", "0 \(range(1; 21))", "after the oops", "1 \(range(1; 11))"][:$marks]' events
}

# tells_of_the_oops INPUT [OPTION]
tells_of_the_oops() {
	holds_planted 12 21 "$@"
	"$CANOPY" postmortem --json "$@" >answer 2>/dev/null
	assert_jq '.origin == "oops", (.cause | test("NULL pointer")),
		(.cpus[0] | .cpu == 1 and .crashed and .task == "bash/191")' answer
}

holds_planted 5 1 "$data/version-1-command.canopy"
"$CANOPY" info --json "$data/version-1-command.canopy" >answer
assert_jq '.host == "fixture", .kernel == "6.12.122+deb12-amd64", .cpus == 2, .command.status == 3,
	(.command.line | endswith("exit 3")), .sampling.asked_hz == 49' answer
"$CANOPY" flame --folded --comm victim "$data/version-1-command.canopy" >answer 2>/dev/null
assert_grep '^victim;.*;__libc_start_main;.*;read;.*;vfs_read;get_random_bytes_user' answer
"$CANOPY" tcp "$data/version-1-command.canopy" >answer
assert_grep '^127.0.0.1:7000->127.0.0.1:[0-9]+ +busybox/' answer

tells_of_the_oops "$data/version-1-oops.canopy"

# Extracted from the same dump, cut short by one page of a ring.
"$CANOPY" info --json "$data/version-1-holed.canopy" >answer 2>/dev/null
assert_jq '.origin == "dump", .missing_pages == 1' answer

xz -dc "$data/version-1.vmcore.xz" >dump
holds_planted 15 32 dump
assert_jq -s 'any(.newstate == "ESTABLISHED" and (.flow | endswith("->127.0.0.1:7000")))' events
"$CANOPY" postmortem --json dump >answer 2>/dev/null
assert_jq '.host == "fixture", .missing_pages == 0, .torn == 0,
	any(.blocked[]; .task == "sleeper/174" and .syscall == "clock_nanosleep")' answer
tells_of_the_oops dump --oops
pass

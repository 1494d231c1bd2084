# SPDX-License-Identifier: GPL-2.0-or-later
# A recording of planted events, in version 1 of the format, which must read for ever.
# shellcheck shell=bash source=tests/cli/lib.sh
. "$ROOT/tests/cli/lib.sh"

cp "$ROOT/tests/cli/data/version-1.canopy" file
cat >wanted <<'TEXT'
     5.000000001 [001] sched_waking       task=w\x1b[1m"\xff/11 prio=120 waker=dd/20 context=task
     5.000002000 [000] sched_switch       prev=server/10 prev_state=S next=w\x1b[1m"\xff/11 prev_syscall=read
     6.000000000 [001] block_rq_issue     id=0xabc sector=2048 device=sda bytes=4096 task=dd/20 op=write sync error=0
     6.500000000 [001] block_rq_complete  id=0xabc sector=2048 device=sda bytes=4096 op=write error=-5
     6.500000000 [001] lost               count=7 until_ns=7000000000 ring=history
     7.000000000 [001] tcp_retransmit_skb flow=10.0.0.1:80->10.0.0.2:4711 seq=1000 bytes=1448 segments=1 state=ESTABLISHED ca_state=loss timeout
     8.000000000 [000] mark               task=server/10 text=two\nlines </script>
     8.500000000 [000] sample             task=server/10 counter=cpu-clock context=task hz=99 period=10101010 stack=0xffffffff81001000
TEXT

# The kernel address stays bare: this machine's symbols are not the recording's.
"$CANOPY" file >text 2>stderr
assert diff wanted text
assert_grep '7 of 14 events were lost' stderr
assert_eq "$(grep -c 'kernel frames have no names' stderr)" 1 "warnings about the symbols"
for pack in cat gzip zstd; do
	$pack <file | "$CANOPY" - >text 2>/dev/null
	assert diff wanted text
done

"$CANOPY" stream --json file >json 2>/dev/null
assert_jq -s '.[0] == (.[0] + {ts_ns: 5000000001, cpu: 1, event: "sched_waking", waker_comm: "dd"}),
	.[1].next_comm == "w\u001b[1m\"\\xff", .[2].device == "sda", .[3].comm == null, .[4].count == 7,
	.[6].text == "two\nlines </script>", .[7].stack == ["0xffffffff81001000"]' json
"$CANOPY" info --json file >facts 2>/dev/null
assert_jq '[.events, .lost, .duration_ns, .ring_bytes] == [7, 7, 4e9, 216],
	.labels == [{key: "ticket", value: "42"}]' facts

# picks LINES OPTION...: the numbers of the lines that the options leave.
picks() {
	"$CANOPY" file "${@:2}" >text 2>/dev/null
	assert_eq "$(grep -nFxf text wanted | cut -d: -f1 | xargs)" "$1" "what ${*:2} picks"
}
picks '3 4 5 6' --from 1s --to 2s
picks '7 8' --from -1s
picks '5 6 7' --from @6.75 --to @8000000000
picks '1 2' --duration 500ms
picks '1 2 5 6 7 8' --pid 10
picks '1 2 5' --tid 11,99
picks '1 3 5' --comm 'd*'
picks '3 4 5 7' --events block

expect_failure 2 'after the input.s end' "$CANOPY" file --from 5s
expect_failure 2 'is after --to' "$CANOPY" file --from 2s --to 1s
expect_failure 2 'not known in advance' "$CANOPY" - --from -1s < <(cat file)
expect_failure 2 "unknown event group 'disk'" "$CANOPY" file --events disk
expect_failure 2 'not both' "$CANOPY" file -- true
expect_failure 2 'needs -o FILE' "$CANOPY" record
expect_failure 2 'would be overwritten' "$CANOPY" extract file -o ./file
expect_failure 1 'data is partial' "$CANOPY" file --strict
expect_failure 1 'No space left' sh -c "'$CANOPY' file >/dev/full"

size=$(stat -c %s file)
head -c $((size - 5)) file >short
"$CANOPY" short >text 2>stderr
assert diff wanted text
assert_grep 'cut short' stderr

# patched OFFSET BYTE
patched() {
	cp file patched
	printf %b "$2" | dd of=patched bs=1 seek="$1" conv=notrunc status=none
}
patched $((size - 60)) '\x55'
expect_failure 1 'patched: the block at byte [0-9]+ is damaged' "$CANOPY" info patched
patched 8 '\x02'
expect_failure 1 'version 2.*newer' "$CANOPY" info patched
expect_failure 1 'is not a Canopy recording' "$CANOPY" info "$CANOPY"
expect_failure 1 'is empty' "$CANOPY" info /dev/null
expect_failure 1 'Is a directory' "$CANOPY" info .
echo 'main;work 5' >folded
expect_failure 1 "not a trace of a kernel: try 'canopy-read flame'" "$CANOPY" info folded

"$CANOPY" events --markdown >events.md
diff "$ROOT/docs/events.md" events.md || fail "run: build/canopy-read events --markdown >docs/events.md"
pass

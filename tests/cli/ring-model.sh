# SPDX-License-Identifier: GPL-2.0-or-later
# spin finds no fault in the ring's protocol, and finds each that is put in on purpose.
# timeout: 120
# shellcheck shell=bash source=tests/cli/lib.sh
. "$ROOT/tests/cli/lib.sh"

need spin
model=$ROOT/tests/model/ring.pml
spin -a "$model"
cc -O1 -w -DSAFETY -DNOREDUCE -DMEMLIM=1500 -o pan pan.c

# search DEPTH ROOM WARM RECORDS READER FAULT
search() {
	DEPTH=$1 ROOM=$2 WARM=$3 RECORDS=$4 READER=$5 FAULT=$6 ./pan -n -w22 >result
	echo "$*: $(grep -Eo 'errors: [0-9]+|[0-9]+ states, stored' result | xargs)"
}

sound() {
	search "$@" 0
	assert_grep 'errors: 0$' result
	refute grep -E 'Search not completed|too small' result
}

# caught FAULT SIZES...
caught() {
	local number

	number=$(awk -v name="$1" '$1 == "#define" && $2 == name { print $3 }' "$model")
	search "${@:2}" "${number:?no such fault}"
	assert_grep '^pan:1: assertion violated' result
}

laps=(1 2 0 14 1)
read_while_nested=(2 2 8 2 1)
drops=(2 1 4 5 0)
lap_above_a_writer=(2 2 5 9 0)

sound "${laps[@]}"
sound "${read_while_nested[@]}"
sound "${drops[@]}"
sound "${lap_above_a_writer[@]}"
sound 3 1 4 4 0
sound 3 2 8 4 0

for fault in ID_BEFORE_BODY CLEAR_UNDER_OLD_NUMBER NUMBER_BEFORE_CLEARING OPEN_BEFORE_COUNTS \
	READER_TRUSTS_COPY; do
	caught "$fault" "${laps[@]}"
done
for fault in CLEAR_UNFINISHED NESTED_TURNER_CLEARS OPEN_WITHOUT_SWAP DROP_UNCOUNTED; do
	caught "$fault" "${drops[@]}"
done
caught CLOCK_BEFORE_STATE "${read_while_nested[@]}"
caught STATE_WITHOUT_SEQUENCE "${lap_above_a_writer[@]}"
pass

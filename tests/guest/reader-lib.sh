# SPDX-License-Identifier: GPL-2.0-or-later
# For tests of the reader itself.
# shellcheck shell=bash source=tests/guest/lib.sh
. "$ROOT/tests/guest/lib.sh"

# mark_until_in TEXT FILE: writes that mark until a stream has put it there.
mark_until_in() {
	wait_until 30 mark_is_in "$@"
}

mark_is_in() {
	grep -aq -- "$1" "$2" 2>/dev/null || {
		mark "$1"
		false
	}
}

# numbered_marks CPU COUNT: writes the marks 0000001 to COUNT on that CPU.
numbered_marks() {
	seq -f %07.0f "$2" | taskset -c "$1" dd of=/dev/canopy-mark bs=8 iflag=fullblock status=none
}

# start_flood: switches as fast as they come, until the test ends or $flood is killed.
start_flood() {
	"$WORKLOADS/loop" switch 1000000000 >/dev/null &
	flood=$!
	defer kill "$flood"
}

has_ended() {
	! kill -0 "$1" 2>/dev/null
}

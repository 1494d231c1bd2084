# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# For scripts that run inside a guest. It refuses to run anywhere else, so that
# a test started by hand cannot load the module into the machine's own kernel.

if [[ ! -e /run/guest/control/env ]]; then
	echo "${0##*/} runs only in a guest: use tests/run or scripts/guest" >&2
	exit 1
fi

# shellcheck source=tests/harness/assert.sh
. "$ROOT/tests/harness/assert.sh"

# What the CPU's own timer is called in a report.
timer_irq() {
	awk '$NF == "arch_timer" { name = $NF "/" $1 + 0 } END { print "irq:" (name ? name : "local_timer") }' /proc/interrupts
}

# load_canopy [PARAMETER=VALUE...]
# shellcheck disable=SC2120
load_canopy() {
	insmod "$KO" "$@" || fail "insmod canopy.ko $*: $(dmesg | tail -n 5)"
}

unload_canopy() {
	rmmod canopy || fail "canopy does not unload"
}

# load_module NAME [PARAMETER=VALUE...]: one of tests/module.
load_module() {
	insmod "$MODULES/$1.ko" "${@:2}" || fail "insmod $*: $(dmesg | tail -n 5)"
}

# table_stalls COMM: a JSON list of its stalls, from the module's table and none of the history.
table_stalls() {
	sleep 0.5
	"$CANOPY" snapshot --from -1ms -o table
	"$CANOPY" stalls table --json | jq --arg comm "$1" '.stalls | map(select(.comm == $comm))'
}

# mark TEXT
mark() {
	echo "$*" >/dev/canopy-mark
}

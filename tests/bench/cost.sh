# SPDX-License-Identifier: GPL-2.0-or-later
# What an event costs with Canopy, ftrace and perf, in one boot: by counted
# instructions, then in the emulator's own nanoseconds.
# shellcheck shell=bash source=tests/cli/lib.sh
. "$ROOT/tests/cli/lib.sh"

# shellcheck disable=SC2016
"$ROOT/scripts/guest" -t 900 --icount -c '$ROOT/tests/bench/cost-measure $MODULES instructions 4000'
echo
# shellcheck disable=SC2016
"$ROOT/scripts/guest" -t 900 --cpus 1 -c '$ROOT/tests/bench/cost-measure $MODULES "emulated nanoseconds" 4000'

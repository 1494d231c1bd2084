# SPDX-License-Identifier: GPL-2.0-or-later
# The agent's share of a busy guest's instructions, and its memory over a soak.
# shellcheck shell=bash source=tests/cli/lib.sh
. "$ROOT/tests/cli/lib.sh"

"$ROOT/scripts/guest" -t 900 --icount "$ROOT/tests/bench/agent-measure" instructions
echo
"$ROOT/scripts/guest" -t 900 --cpus 1 "$ROOT/tests/bench/agent-measure" memory

# SPDX-License-Identifier: GPL-2.0-or-later
# stack-processes, with a thousand short runs.
# tier: full
# kernels: 6.12
# timeout: 400
# shellcheck shell=bash source=tests/system/stack-processes.sh
STACK_RUNS=1000
. "$ROOT/tests/system/stack-processes.sh"

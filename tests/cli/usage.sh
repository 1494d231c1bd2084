# SPDX-License-Identifier: GPL-2.0-or-later
# Verbs refuse wrong options by name, and warn of a filter that picks nobody.
# shellcheck shell=bash source=tests/cli/lib.sh
. "$ROOT/tests/cli/lib.sh"
# shellcheck source=tests/cli/generated-lib.sh
. "$ROOT/tests/cli/generated-lib.sh"

expect_failure 2 "cannot group by 'flow': choose from .*device" "$CANOPY" io absent --by flow
expect_failure 2 "cannot group by 'device': choose from flow" "$CANOPY" tcp absent --by device
expect_failure 2 'not both' "$CANOPY" io absent --json --csv
expect_failure 2 'needs --csv' "$CANOPY" io absent --table devices
expect_failure 2 'at least 1ms' "$CANOPY" io absent --interval 0
expect_failure 2 'not a time' "$CANOPY" io absent --over 5
expect_failure 2 '1 to 65535' "$CANOPY" tcp absent --port 65536
expect_failure 1 'absent.*No such file' "$CANOPY" tcp absent
expect_failure 2 "a command goes after '--'" "$CANOPY" explain sleep 1

generate 8 trace
expect_failure 0 'no task matches' "$CANOPY" sched trace --comm wroker
expect_failure 0 'no task matches' "$CANOPY" io trace --comm worker --pid 100
expect_failure 0 '^$' "$CANOPY" io trace --comm client
expect_failure 0 '^$' "$CANOPY" stream trace --tid 0
pass

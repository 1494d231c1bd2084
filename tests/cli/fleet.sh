# SPDX-License-Identifier: GPL-2.0-or-later
# `fleet` gives the planted answers, and the same ones from a file, a cluster and
# one server. It refuses what it cannot do, with the reason.
# timeout: 120
# shellcheck shell=bash source=tests/cli/fleet-lib.sh
. "$ROOT/tests/cli/fleet-lib.sh"

clickhouse_start
# shellcheck source=tests/cli/fleet-answers-lib.sh
. "$ROOT/tests/cli/fleet-answers-lib.sh"

# One server, with credentials.
single=$CLICKHOUSE_URL/alone
expect_failure 1 'fleet init' "$CANOPY" fleet --store "$single"
printf 'writer:se:cret\r\n' >credentials
"$CANOPY" fleet init --store "$single" --credentials credentials
CANOPY_STORE=$single CANOPY_STORE_USER=writer CANOPY_STORE_PASSWORD=se:cret \
	"$CANOPY" push late.folded --service db --time "$(day 4)" >pushed
"$CANOPY" fleet maintain --store "$single" --keep 1d >answer
"$CANOPY" fleet flame --store "$single" --folded | diff late.folded -
CANOPY_STORE_USER=writer CANOPY_STORE_PASSWORD=wrong expect_failure 1 '[Pp]assword' "$CANOPY" fleet --store "$single"

expect_failure 2 'has 2 shards' "$CANOPY" fleet maintain --store "$CLICKHOUSE_URL"
expect_failure 2 'named already' "$CANOPY" fleet maintain --store "$CLICKHOUSE_URL" --store "$CLICKHOUSE_URL"
expect_failure 1 'set up with --cluster' "$CANOPY" fleet init --store "$CLICKHOUSE_URL"
expect_failure 2 'takes no user' "$CANOPY" fleet --store "${CLICKHOUSE_URL/\/\////a:b@}"
expect_failure 2 'does not take --keep' "$CANOPY" fleet top --store history.db --keep 1d
expect_failure 2 'not a date' "$CANOPY" fleet top --store history.db --since 2026-02-30
expect_failure 2 'give --service' "$CANOPY" push late.folded --store history.db
expect_failure 1 'no such store' "$CANOPY" fleet --store missing.db
expect_failure 1 'not a database' "$CANOPY" push late.folded --service db --store old.folded
sqlite3 other.db 'CREATE TABLE mine (a)'
expect_failure 1 'not a store' "$CANOPY" push late.folded --service db --store other.db
sqlite3 history.db 'UPDATE meta SET version = 2'
expect_failure 1 'version 2' "$CANOPY" push late.folded --service db --store history.db
pass

# SPDX-License-Identifier: GPL-2.0-or-later
# A connect() to a full accept queue is one stall, though other refusals crowd out the note of its own.
# kernels: 6.12 6.12-rt
# shellcheck shell=bash source=tests/guest/lib.sh
. "$ROOT/tests/guest/lib.sh"

cp "$WORKLOADS/incident" .
ulimit -n 4096
load_canopy
./incident other listen=7002 crowd-out=7002 ready=full nap=60000 &
./incident server listen=7001 crowd-out=7001 ready=up await=crowded nap=500 accept accept nap=60000 &
wait_until 30 test -s up -a -s full
./incident crowd await=go nap=400 dialler: repeat=2000 dial=7002 . ready=crowded nap=60000 &
./incident victim ready=go call=7001
assert_jq 'length == 1, (.[0].verdict.text | test("full accept queue of server/"))' <(table_stalls victim)
pass

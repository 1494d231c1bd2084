# SPDX-License-Identifier: GPL-2.0-or-later
# Seeded netlink requests and marks that are nearly right. CANOPY_FUZZ_ROUNDS and
# CANOPY_FUZZ_SEED choose others.
# timeout: 300
# shellcheck shell=bash source=tests/guest/lib.sh
. "$ROOT/tests/guest/lib.sh"

seed=${CANOPY_FUZZ_SEED:-1} rounds=${CANOPY_FUZZ_ROUNDS:-300}

load_canopy events=mark bulk_kb=256 mark_kb=$((rounds + 512))
"$WORKLOADS/fuzz_marks" "$seed" "$rounds" | tee marks
"$CANOPY" snapshot -o history
"$CANOPY" stream history --json >events
assert_jq '.taken > 30 and .refused > 30' marks
assert_eq "$(jq -s 'map(select(.event | test("^(mark|span_.*)$"))) | length' events)" "$(jq .taken marks)" \
	"the marks that came back"

"$WORKLOADS/fuzz_control" "$seed" "$rounds" | tee requests
assert_jq '.taken > 10 and .refused > 30' requests
unload_canopy
pass

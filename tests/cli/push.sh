# SPDX-License-Identifier: GPL-2.0-or-later
# A pushed recording holds its planted I/O and the waits that `sched` finds, and perf script keeps its weights.
# shellcheck shell=bash source=tests/cli/fleet-lib.sh
. "$ROOT/tests/cli/fleet-lib.sh"
# shellcheck source=tests/cli/generated-lib.sh
. "$ROOT/tests/cli/generated-lib.sh"

export CANOPY_STORE=new/folder/history.db
generate 12000 app.canopy

# It runs into the next hour.
"$CANOPY" push app.canopy --time "$(day 1)T10:59:59" --json >pushed
assert_jq '[.batches[] | .hour[11:], .result] == ["10:00", "stored", "11:00", "stored"]' pushed
"$CANOPY" push - --time "$(day 1)T10:59:59" --json <app.canopy >pushed
assert_jq '[.batches[].result] == ["already there", "already there"]' pushed
expect_failure 2 'a time in UTC' "$CANOPY" push app.canopy --time 1d
assert_eq "$(stat -c %a $CANOPY_STORE)" 600 'the mode of the store'

"$CANOPY" fleet hosts --name io --json >hosts.json
assert_jq '.hosts | length == 1 and .[0].count == 24000 and .[0].stands_out == null' hosts.json
"$CANOPY" fleet hosts --name run-queue --json >hosts.json
"$CANOPY" sched app.canopy --json >sched.json
assert_eq "$(jq '.hosts[0].count' hosts.json)" "$(jq '.all[0].count' sched.json)" waits
for percentile in p50_ns p99_ns; do
	assert_within "$(jq ".hosts[0].$percentile" hosts.json)" "$(jq ".all[0].wait.$percentile" sched.json)" 5 $percentile
done

cat >perf.txt <<'EOF'
app  7 [000]  10.000000:    1500 cycles:
	          401000 leaf+0x1 (/bin/app)
	          401100 main+0x2 (/bin/app)

app  7 [000]  10.500000:    2500 cycles:
	          401000 leaf+0x1 (/bin/app)
	          401100 main+0x2 (/bin/app)

EOF
echo 'app;other 1' >one.folded
"$CANOPY" push perf.txt one.folded --service app >pushed
"$CANOPY" fleet top --service app --json >top.json 2>warnings
assert_jq '.event == "cycles" and .samples == 2 and .weight == 4000' top.json
assert_grep 'one of the others: samples' warnings
assert_eq "$("$CANOPY" fleet flame --event samples --folded)" 'app;other 1'
pass

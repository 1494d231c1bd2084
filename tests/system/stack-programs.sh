# SPDX-License-Identifier: GPL-2.0-or-later
# Stock nginx and Python are unwound as well as perf's DWARF mode does it.
# tier: full
# kernels: 6.12
# timeout: 300
# shellcheck shell=bash source=tests/system/stack-load-lib.sh
. "$ROOT/tests/system/stack-load-lib.sh"

cat >record.sh <<'EOF'
set -e
. ./load.sh
insmod "$KO" events=none bulk_kb=65536
"$CANOPY" record -o load.canopy --events sample --freq 199 -- sleep 6
perf record -q -a -e cpu-clock -F 199 --call-graph dwarf -o /tmp/perf.data sleep 6
kill $(jobs -p)
perf script -i /tmp/perf.data --no-inline -F comm,ip,sym >perf.txt
EOF
guest -t 280 record.sh

stacks_of sample load.canopy >ours
perf_stacks perf.txt >theirs
for program in nginx python3; do
	our_share=$(whole_share "$program" ours)
	their_share=$(whole_share "$program" theirs)
	echo "$program: whole stacks: $our_share% here, $their_share% by perf"
	assert_ge "$our_share" 99 "the percentage of whole stacks of $program"
	assert_ge "$our_share" "$their_share" "the percentage of whole stacks of $program"
done

# perf is the witness that the frames in between are right, too.
for file in ours theirs; do
	assert_stack nginx '.*;main;ngx_master_process_cycle;.*ngx_spawn_process;.*ngx_process_events_and_timers;.*ngx_http_core_run_phases;.*deflate' "$file"
	assert_stack python3 '.*;Py_BytesMain;Py_RunMain;_PyRun_AnyFileObject;_PyRun_SimpleFileObject;.*PyEval_EvalCode;_PyEval_EvalFrameDefault;' "$file"
done
pass

# SPDX-License-Identifier: GPL-2.0-or-later
# A crash with no reader ever attached, after the rings have wrapped: every mark and
# name comes back from every form of the dump, and damage is told for what it is.
# timeout: 600
# allow-log: Kernel panic - not syncing: sysrq
# quick: 6.12
# shellcheck shell=bash source=tests/system/crash-lib.sh
. "$ROOT/tests/system/crash-lib.sh"
need kexec makedumpfile /usr/bin/time

in_guest crash.sh <<'EOF'
load_canopy buffer_kb=64 bulk_kb=256 events=default,plant:plant_step,kprobe:plant_driver:planted_step
load_module plant_driver
rmmod plant_driver
load_module plant_driver
modprobe null_blk
cp /bin/sleep /tmp/old-sleeper
/tmp/old-sleeper 1000 &
echo $! >sleeper
busybox nc -l -p 7000 >/dev/null < <(sleep 1000) &
wait_until 60 grep -q :1B58 /proc/net/tcp /proc/net/tcp6
exec {connection}<>/dev/tcp/127.0.0.1/7000
grep -E ' (_stext|_etext|init_uts_ns|linux_banner|.*sysrq.*|.*crash_kexec)$' /proc/kallsyms >symbols
for cpu in 0 1; do
	taskset -c $cpu dd if=/dev/nullb0 of=/dev/null iflag=direct bs=4k count=3000 status=none
done
"$WORKLOADS/numbered_marks" 0 300
"$WORKLOADS/numbered_marks" 1 300
date +%s >crashed
echo $$ >crasher
taskset -cp 1 $$ >/dev/null
# On a slow kernel, each program's start pushes much out of so small a ring, so these come last.
dd if=/dev/nullb0 of=/dev/null iflag=direct bs=4k count=3 status=none
exec {connection}>&-
echo c >/proc/sysrq-trigger
EOF
in_guest capture.sh <<'EOF'
mkdir -p crash/canopy
touch crash/canopy/{1,2}.{canopy,txt}
echo "KDUMP_COREDIR=$SHARE/crash CANOPY_KEEP=2 CANOPY_ONLY=1" >/tmp/defaults
echo 'reboot() { : >rebooted; }' >>/tmp/defaults
KDUMP_DEFAULTS=/tmp/defaults /usr/bin/time -f %M -o hook-kib "$ROOT/scripts/kdump/canopy-kdump"
save -E /proc/vmcore /tmp/elf
cat /tmp/elf >elf
rm /tmp/elf
save -l /proc/vmcore lzo
EOF
# The debug kernel leaves 250 MB in a dump, and saves it slowly.
guest --memory 768 -t 540 --capture capture.sh crash.sh

assert_le "$(<hook-kib)" $((64 * 1024)) "KiB used in the capture kernel"
assert test -e rebooted
refute test -e crash/canopy/1.txt
assert test -e crash/canopy/2.canopy
assert_grep 'sysrq triggered crash' crash/canopy/2???*.txt
cp crash/canopy/2???*.canopy from-hook

# A driver's tracepoint, with its format, and its function come back through a reload.
"$CANOPY" stream lzo --json -e 'plant:*,kprobe' >driver
assert_jq -s 'map(.phase // empty) == ["load", "unload", "load"],
	(map(select(.event == "kprobe_entry")) | length == 3)' driver

mkdir parts elsewhere
convert -c lzo zlib
convert -l --split --splitblock-size 4 lzo parts/{a,b} elsewhere/c
convert -F -l lzo >flat
gzip -1 <flat >flat.gz
xz -0 -T0 <flat >flat.xz
zstd -q -1 <elf >elf.zst
"$CANOPY" extract flat -o extracted
assert_eq "$(stat -c %a extracted)" 600 "an extracted recording's mode"

{ seq -f '0 %g' 300 && seq -f '1 %g' 300; } >written
"$CANOPY" postmortem lzo --json --strict >lzo.json
"$CANOPY" stream lzo --json >lzo.events
for form in elf lzo zlib flat flat.gz flat.xz elf.zst extracted from-hook; do
	marks_of "$form" --strict | cmp - written || fail "the marks in $form"
done
for form in elf extracted; do
	"$CANOPY" stream "$form" --json | cmp - lzo.events || fail "the events in $form"
	"$CANOPY" postmortem "$form" --json | cmp - lzo.json || fail "the post-mortem of $form"
done
marks_of - < <(cat flat) | cmp - written || fail "the marks from a pipe"
"$CANOPY" extract parts/b elsewhere/c -o joined --strict
marks_of joined | cmp - written || fail "the marks in a split dump"

assert_jq --argjson crashed "$(<crashed)" --argjson crasher "$(<crasher)" \
	--argjson sleeper "$(<sleeper)" --arg release "$("$ROOT/scripts/kernel" "$KERNEL" release)" '
	.kernel == $release, (.wall_ns / 1e9 - $crashed | . > -1 and . < 60),
	.missing_pages == 0, (.cause | endswith("sysrq triggered crash")),
	(.cpus[0] | .cpu == 1 and .crashed and .tid == $crasher and (.stopped_at | test("crash_kexec"))),
	(.blocked[] | select(.tid == $sleeper) | .task == "old-sleeper/\($sleeper)" and
		.state == "S" and .syscall == "clock_nanosleep")' lzo.json
# The sleeper's own events are long gone, as are the disk's first and the connection's.
refute grep -qE 'sched_process_exec.*old-sleeper|SYN_SENT' lzo.events
assert_grep 'inet_sock_set_state.*127.0.0.1:7000.*FIN_WAIT1' lzo.events
assert_jq -s '(map(select(.event == "block_rq_issue") | .device) | unique) == ["nullb0"],
	(map(select(.event == "sample") | .stack[]) | any(. == "do_syscall_64"))' lzo.events
"$CANOPY" io lzo --json >io.json
assert_jq '.devices[0] | .device == "nullb0" and .count > 0' io.json
"$CANOPY" postmortem lzo >screen
assert_grep 'sysrq_handle_crash' screen
assert_le "$(wc -l <screen)" 60 "lines of the post-mortem"

# A list of symbols from a boot at another address serves too; another build's does not.
while read -r address rest; do
	printf '%x %s\n' $((0x$address - 0x400000)) "$rest"
done <symbols >moved
"$CANOPY" postmortem lzo --kallsyms moved --json >moved.json
assert_jq --slurpfile own lzo.json '.cpus[0].stopped_at == $own[0].cpus[0].stopped_at' moved.json
sed -E '/init_uts_ns/s/. /1 /' moved >other
expect_failure 1 'another build' "$CANOPY" postmortem lzo --kallsyms other

for form in lzo elf flat flat.gz; do
	head -c $(($(stat -c %s "$form") - 5000)) "$form" >short
	expect_failure 1 'cut short' "$CANOPY" info short --strict
	head -c $(($(stat -c %s "$form") / 50)) "$form" >short
	expect_failure 1 'cut short' "$CANOPY" info short
done
expect_failure 1 'some of its parts' "$CANOPY" info parts/a --strict
expect_failure 1 'not a part of the same' "$CANOPY" extract parts/a lzo -o mixed
# This line of VMCOREINFO makes libkdumpfile 0.5 crash; a later one may read on.
LC_ALL=C sed 's/^PAGESIZE=/.AGESIZE=/' lzo >odd
"$CANOPY" info odd >/dev/null 2>messages || assert_grep 'the dump is damaged' messages
TMPDIR=/nonexistent expect_failure 1 'temporary copy in /nonexistent' "$CANOPY" info flat
expect_failure 2 'would be overwritten' "$CANOPY" extract lzo -o lzo
assert "$CANOPY" info lzo --strict >/dev/null
pass

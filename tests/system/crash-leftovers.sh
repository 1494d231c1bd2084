# SPDX-License-Identifier: GPL-2.0-or-later
# QEMU dumps a guest whose capture kernel is running, with five levels of page tables and
# their isolation. The crashed kernel's Canopy is whole, but it is not this boot's.
# tier: full
# timeout: 300
# allow-log: Kernel panic - not syncing: sysrq
# shellcheck shell=bash source=tests/system/crash-lib.sh
. "$ROOT/tests/system/crash-lib.sh"
need kexec

in_guest crash.sh <<'EOF'
load_canopy
"$WORKLOADS/numbered_marks" 0 100
echo c >/proc/sysrq-trigger
EOF
in_guest capture.sh <<'EOF'
touch captured
sleep 10000
EOF
CANOPY_KVM=0 guest_with_monitor --cpus 1 --memory 768 -t 280 --qemu -cpu --qemu max --append pti=on \
	--capture capture.sh crash.sh
reached captured
monitor "dump-guest-memory $SCRATCH/elf"

expect_failure 1 'leftovers of an earlier boot' "$CANOPY" postmortem elf
expect_failure 1 "an earlier boot's" "$CANOPY" postmortem elf --earlier-boot --strict
marks_of elf --earlier-boot | cmp - <(seq -f '0 %g' 100) || fail "the earlier boot's marks"
"$CANOPY" postmortem elf --earlier-boot --json >report.json
assert_jq '(.cause | test("sysrq")), (.cpus | all(.ip == null))' report.json
"$CANOPY" stream elf --earlier-boot --json >events
assert_grep '"do_syscall_64"' events
pass

# SPDX-License-Identifier: GPL-2.0-or-later
# An ordinary user, and root in a user namespace, get no control, no data and no marks.
# shellcheck shell=bash source=tests/guest/lib.sh
. "$ROOT/tests/guest/lib.sh"

as_user() {
	setpriv --reuid 1000 --regid 1000 --clear-groups "$@"
}

as_namespace_root() {
	as_user unshare --user --map-root-user --net "$@"
}

load_canopy events=log
assert_eq "$(stat -c %a /dev/canopy /dev/canopy-mark | xargs)" "600 600"
assert_eq "$("$WORKLOADS/map_writable")" read-only

# The checkout may be where others cannot go.
install -m 755 "$CANOPY" /tmp/canopy-read
defer rm /tmp/canopy-read
refute as_user sh -c 'echo no >/dev/canopy-mark'
# The module checks for itself, whatever the device's mode.
chmod 666 /dev/canopy
for who in as_user as_namespace_root; do
	expect_failure 1 'root' $who /tmp/canopy-read disarm
	expect_failure 1 'root' $who /tmp/canopy-read arm --events sched
	expect_failure 1 'root|CAP_SYS_ADMIN' $who /tmp/canopy-read --duration 1ms
	expect_failure 1 'not permitted' $who dd if=/dev/canopy bs=8 count=1
done
assert_jq '.events == "log,mark"' <("$CANOPY" status --json)
pass

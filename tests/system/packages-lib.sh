# SPDX-License-Identifier: GPL-2.0-or-later
# What the tests of the Debian packages share, on the host.
# shellcheck shell=bash source=tests/cli/lib.sh
. "$ROOT/tests/cli/lib.sh"
need debootstrap mkfs.ext4
((EUID == 0)) || skip "debootstrap needs root"
grep -qx ID=debian /etc/os-release || skip "the guest must be of this machine's Debian release"

# prepare_debian PACKAGE...: builds Canopy's packages here, and sets $disk to a Debian that has
# their dependencies and these. In a guest, mount-root.sh mounts it on /tmp/root, with this
# directory as /share.
prepare_debian() {
	local depends

	MAKEFLAGS='' make -s -C "$ROOT" man
	"$ROOT/scripts/debian/build" .
	mapfile -t depends < <(dpkg-deb -f canopy_*.deb Depends | tr , '\n' | awk '{ print $1 }')
	# shellcheck disable=SC2034 # for the test
	disk=$("$ROOT/scripts/debian/image" "$KERNEL" "${depends[@]}" "$@"),snapshot=on
	cp "$ROOT/tests/harness/assert.sh" .
	cat >mount-root.sh <<'EOF'
modprobe -a crc32c_generic ext4
mkdir /tmp/root
mount /dev/vda /tmp/root
mkdir -p /tmp/root/share
mount --bind "$SHARE" /tmp/root/share
for dir in proc sys dev; do mount --bind /$dir /tmp/root/$dir; done
EOF
}

# SPDX-License-Identifier: GPL-2.0-or-later
# In a minimal Debian that has only what the packages depend on, and no checkout:
# they install, DKMS builds and signs the module, a delay is explained, and they go.
# tier: full
# kernels: 6.1
# timeout: 3000
# shellcheck shell=bash source=tests/system/packages-lib.sh
. "$ROOT/tests/system/packages-lib.sh"

prepare_debian gcc gcc-12 make dpkg-dev patch kmod lsb-release openssl systemd udev jq

cat >install.sh <<'EOF'
. /share/assert.sh
dpkg -i /dkms.deb
dpkg -i /share/canopy*.deb || fail "dpkg: $(cat /var/lib/dkms/canopy/*/build/make.log)"
echo "installed after $SECONDS s"
EOF

cat >use.sh <<'EOF'
. /share/assert.sh
assert_match "$(dkms status canopy)" "$(uname -r).*: installed"
assert_match "$(modinfo -F signer canopy)" DKMS
refute test -e /sys/module/canopy
assert_eq "$(systemctl is-enabled canopy-agent || true)" disabled

/lib/systemd/systemd-udevd --daemon
modprobe canopy
mark_is_shared() { [[ $(stat -c '%G %a' /dev/canopy-mark) == 'canopy 620' ]]; }
wait_until 60 mark_is_shared
assert_eq "$(stat -c '%U %a' /dev/canopy | sed 's/.00$/private/')" 'root private'

canopy-read record -o slow.canopy -- sleep 3
canopy-read explain slow.canopy --request command | tee explained
canopy-read explain slow.canopy --request command --json >explained.json
assert_jq '.requests[0].segments | max_by(.duration_ns) |
	.duration_ns > 2.9e9 and (.stack | index("hrtimer_nanosleep") != null)' explained.json

modprobe -r canopy
systemctl enable canopy-agent
dpkg -P canopy canopy-dkms
assert_eq "$(find /etc /usr/{bin,sbin,src,include,lib/{modules,udev,systemd}} /var/lib/dkms -name '*canopy*')" '' \
	"what a purge leaves"
EOF

cat >boot.sh <<'EOF'
set -e
. "$SHARE/mount-root.sh"
# udev does nothing in a mere chroot.
for step in install use; do
	chroot /tmp/root env -i -C /root PATH=/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive \
		SYSTEMD_IGNORE_CHROOT=1 CANOPY_TIME_FACTOR="$CANOPY_TIME_FACTOR" bash /share/$step.sh
done
EOF
guest -t 2400 --memory 2048 --disk "$disk" boot.sh
pass

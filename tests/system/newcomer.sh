# SPDX-License-Identifier: GPL-2.0-or-later
# The README's first two commands, typed by an ordinary user with sudo, in a clone of
# the last commit, on a Debian that has only git and make. CANOPY_SUITE picks the release.
# tier: full
# kernels: 6.12
# timeout: 3600
# shellcheck shell=bash source=tests/cli/lib.sh
. "$ROOT/tests/cli/lib.sh"
# shellcheck source=scripts/lib/debian.sh
. "$ROOT/scripts/lib/debian.sh"
need debootstrap git
((EUID == 0)) || skip "debootstrap needs root"
[[ -e $ROOT/.git ]] || skip "this is not a git checkout"

cat >inside.sh <<'END'
set -e
debootstrap --variant=minbase --include=git,make,sudo "$1" tree "$2" >debootstrap.log ||
	{ tail debootstrap.log && exit 1; }
git -C "$ROOT" bundle create -q "$PWD/tree/canopy.bundle" HEAD
cp /etc/hosts tree/etc/
echo 'newcomer ALL=(ALL) NOPASSWD: ALL' >tree/etc/sudoers.d/newcomer
mount --bind tree tree
mount -t proc proc tree/proc
mount --rbind /sys tree/sys
mount --rbind /dev tree/dev
# Not chroot, inside which the browser's sandbox cannot start.
cd tree
pivot_root . mnt
umount -l /mnt
hash -r
useradd -m newcomer
runuser -u newcomer -- env -i -C /home/newcomer HOME=/home/newcomer PATH=/usr/bin:/bin \
	CANOPY_TIME_FACTOR="$CANOPY_TIME_FACTOR" bash -ec '
	git -c advice.detachedHead=false clone -q /canopy.bundle canopy
	cd canopy
	sed -n "/^make demo$/,/^\`/{/^make/p}" README.md | while read -r command; do
		start=$SECONDS
		$command </dev/null
		echo "newcomer: $command took $((SECONDS - start)) s"
	done
	echo "newcomer: changed files: $(git status --porcelain | wc -l)"'
END
unshare --mount --pid --fork --kill-child bash inside.sh "${CANOPY_SUITE:-bookworm}" \
	"${CANOPY_MIRROR:-$(debian_mirror Debian)}" 2>&1 | tee out

assert_grep '^newcomer: make demo took' out
assert_grep '^newcomer: make test took' out
assert_grep '^[1-9][0-9]* passed, 0 failed' out
assert_grep '^newcomer: changed files: 0$' out
# Only the tests of other tools' files, which a clone lacks, may be skipped.
assert_eq "$(grep '^skip ' out | grep -v CANOPY_CORPUS || true)" '' "what was skipped"
assert_eq "$(find tree/boot tree/usr/lib/modules -mindepth 1 2>/dev/null || true)" '' "what was put beside the kernel"
pass

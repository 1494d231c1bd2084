# SPDX-License-Identifier: GPL-2.0-or-later
# The stream's own output makes events. On an idle host they must stay a trickle.
# timeout: 120
# quick: 6.12
# shellcheck shell=bash source=tests/guest/reader-lib.sh
. "$ROOT/tests/guest/reader-lib.sh"
# shellcheck source=tests/guest/io-lib.sh
. "$ROOT/tests/guest/io-lib.sh"

need script mke2fs perl
load_canopy events=none
stream="$CANOPY --events sched,block,tcp --duration 2s"

# check FILE PROOF: it hid none of its own doing, and woke about 20 times a second.
check() {
	assert_grep "$2" "$1"
	assert_le "$(grep -c 'prev=canopy-read/.*prev_syscall=poll' "$1")" 42 "the reader's sleeps ($1)"
	assert_le "$(wc -l <"$1")" 4000 "the events in two seconds ($1)"
}

NO_COLOR=1 script -qec "$stream" /dev/null </dev/null >terminal
check terminal 'sched_waking +task=script/'

ip link set lo up
perl -MIO::Socket::INET -e '
	my $peer = IO::Socket::INET->new(LocalAddr => "127.0.0.1:7070", Listen => 1)->accept;
	print while <$peer>' >network &
listener=$!
listening() { grep -q ':1B9E 00000000:0000 0A' /proc/net/tcp; }
wait_until 30 listening
$stream >/dev/tcp/127.0.0.1/7070
wait $listener
check network 'tcp_estats +flow=127\.0\.0\.1:[0-9]+->127\.0\.0\.1:7070 '

null_disk nullb0 memory_backed=1
mke2fs -q -t ext2 -b 4096 /dev/nullb0 8M
mkdir disk
mount -t ext4 -o sync /dev/nullb0 disk
defer umount disk
$stream >disk/file
check disk/file 'block_rq_issue .*device=nullb0 .*task=canopy-read/'
pass

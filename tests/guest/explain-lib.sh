# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Plants delays, notes what explain must say of each, and checks them all at once.

# shellcheck source=tests/guest/io-lib.sh
. "$ROOT/tests/guest/io-lib.sh"

# begin_recording FILE EVENTS
begin_recording() {
	"$CANOPY" record --events "$2" -o "$1" &
	recorder=$!
	wait_until 30 test -s "$1"
}

end_recording() {
	kill -INT "$recorder"
	wait "$recorder"
}

# expect NAME 'CAUSE WHERE CULPRIT VIA' 'NANOSECONDS [NOISE]'
# The words are a pattern. Threads go without their ids, and "-" is for none.
expect() {
	printf '%s\t%s\t%s\n' "$@" >>expected
}

# plant NAME 'CAUSE WHERE CULPRIT VIA' SCENE [ARGUMENT...]: see tests/workloads/planted.c.
plant() {
	local ns

	ns=$("$WORKLOADS/planted" "$1" "${@:3}")
	expect "$1" "$2" "$ns"
}

# verify EXPLAIN'S ARGUMENTS...: the slowest request of each expected name is as expected.
verify() {
	"$CANOPY" explain --json "$@" >explained.json
	jq -r --rawfile expected expected -f "$ROOT/tests/guest/explain.jq" explained.json >verdicts
	cat verdicts
	if (($(grep -c '^right' verdicts) != $(wc -l <expected))); then
		"$CANOPY" explain --slowest 30 "$@"
		fail "$(grep -v '^right' verdicts)"
	fi
	rm expected
}

# timed_disk NAME MILLISECONDS DEPTH: a null_disk that completes from a timer.
timed_disk() {
	null_disk "$1" irqmode=2 completion_nsec=$(($2 * 1000000)) hw_queue_depth="$3"
}

# slow_ext4 DIRECTORY MILLISECONDS: on dm-delay, with a file "page" that is not in memory.
slow_ext4() {
	local loop

	modprobe -a loop dm-delay ext4
	mkdir "$1" contents
	echo welcome >contents/page
	mkfs.ext4 -q -b 4096 -O ^metadata_csum -E lazy_itable_init=0 -d contents image 16M
	loop=$(losetup --show -f image)
	dmsetup create slow --noudevsync --table "0 32768 delay $loop 0 0"
	mount -o noatime,commit=300 /dev/dm-0 "$1"
	stat "$1/page" >/dev/null
	touch "$1/warm"
	dmsetup reload slow --table "0 32768 delay $loop 0 $2"
	dmsetup resume slow --noudevsync --nolockfs
}

# configured MILLISECONDS 'NANOSECONDS...': that delay, with what a client saw beyond it as noise.
configured() {
	echo "$(($1 * 1000000)) $((${2%% *} - $1 * 1000000))"
}

# start_nginx 'DIRECTIVES OF A SERVER' [COMMAND THAT RUNS IT...]
start_nginx() {
	cat >nginx.conf <<-END
		daemon off; user root; pid $PWD/nginx.pid;
		events {}
		http {
			access_log $PWD/served;
			client_body_temp_path $PWD; proxy_temp_path $PWD; fastcgi_temp_path $PWD;
			uwsgi_temp_path $PWD; scgi_temp_path $PWD;
			server { $1 }
		}
	END
	"${@:2}" nginx -e stderr -c "$PWD/nginx.conf" &
	wait_until 30 pgrep -P $! >/dev/null
}

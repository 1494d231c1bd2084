# SPDX-License-Identifier: GPL-2.0-or-later
# The guests' half of explain-hosts.sh. The argument is web or store.
# shellcheck shell=bash source=tests/guest/explain-lib.sh
. "$ROOT/tests/guest/explain-lib.sh"

# The guests cache what they see of the shared directory, so they talk over the cable.
answers() {
	(: </dev/tcp/10.0.0.2/80) 2>/dev/null
}

ask() {
	"$WORKLOADS/planted" "$1" ask 127.0.0.1 80 "GET /$1 HTTP/1.0"$'\n\n' 200
}

hostname "$1"
mkdir /tmp/work
cd /tmp/work || exit
load_canopy events=none
if [[ $1 == web ]]; then
	start_nginx 'listen 80; location / { proxy_pass http://10.0.0.2; }'
	begin_recording web.trace sched,socket
	wait_until 60 answers
	for _ in 1 2 3 4 5; do
		ask quick >/dev/null
		sleep 0.3
	done
	ask page >"$SHARE/asked_ns"
	configured 1000 "$(<"$SHARE/asked_ns")" >"$SHARE/served_ns"
	ask last >/dev/null
else
	date -s '+3 hours' >/dev/null
	# The two boot together, so this one first gains half a second or more.
	"$WORKLOADS/planted" none drift 11000 >/dev/null
	sleep 5 &
	slow_ext4 files 1000
	wait
	"$WORKLOADS/planted" none drift 10200 >/dev/null
	begin_recording store.trace sched,block,socket
	start_nginx "listen 80; root $PWD/files; location ~ quick|last { return 200 ok; }"
	wait_until 60 awk 'END { exit NR < 7 }' served
fi
end_recording
cp "$1.trace" "$SHARE"

# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# The side of system/examples that runs in a guest. It records the delays that docs/slow-request.md
# finds, and is the test host of the other examples.

# shellcheck source=tests/guest/explain-lib.sh
. "$ROOT/tests/guest/explain-lib.sh"

# One step of a build waits for a lock that another program holds while it computes.
record_build() {
	mkdir /tmp/project
	cd /tmp/project || return
	for name in main parse store; do
		echo "int $name(void) { return 0; }" >$name.c
	done
	cat >Makefile <<-'END'
		app: main.o parse.o store.o; $(CC) -o $@ $^
		main.o: version.h
		version.h: ; echo >go; flock index.lock touch $@
	END
	mkfifo go
	cp /usr/bin/sha256sum /tmp/indexer
	# The first run brings the compiler in from the host's files.
	cc -o app main.c
	rm app
	truncate -s 60M sources
	flock -F index.lock sh -c 'read -r line <go; exec /tmp/indexer sources' >/dev/null &
	"$CANOPY" record -o /tmp/build.canopy -- make -s -j4
	cp /tmp/build.canopy "$SHARE"
}

# A steady client of redis is held up by another's KEYS, and then by its write to a slow disk.
record_redis() {
	local server client

	cd /tmp || return
	slow_ext4 data 150
	redis-server --bind 127.0.0.1 --dir data --save '' --appendonly yes --appendfsync always \
		--enable-debug-command yes >redis.log &
	server=$!
	wait_until 40 grep -q 'Ready to accept' redis.log
	redis-cli debug populate 100000
	exec 3<>/dev/tcp/127.0.0.1/6379
	redis-cli -r -1 -i 0.03 get key:1 >answers &
	client=$!
	begin_recording redis.canopy default,socket
	for command in 'KEYS *a*b*' 'SET a 1'; do
		sleep 2
		printf '%s\r\n' "$command" >&3
		read -r -t 60 <&3
	done
	sleep 1
	end_recording
	kill "$client" "$server"
	wait "$client" "$server" || true
	cp redis.canopy "$SHARE"
}

record_app() {
	cd /tmp || return
	printf '#!/bin/sh\n%s kinds && %s 10 10 20\n' "$WORKLOADS/marked" "$WORKLOADS/endpoints" >app
	chmod +x app
	"$CANOPY" record -o app.canopy -- ./app
	cp app.canopy "$SHARE"
}

# The reader catches SIGINT, which is the second bit, only once its events are on.
is_capturing_or_over() {
	local status

	status=$(cat "/proc/$1/status" 2>/dev/null) || return 0
	[[ $status =~ State:.Z || $status =~ ^Name:.canopy-read.*SigCgt:.[0-9a-f]{15}[2367abef] ]]
}

# The examples' sudo. A capture that has no command gets Ctrl-C a moment after it has begun.
sudo() {
	[[ $1 != insmod ]] || unload_canopy
	if [[ $1 != *canopy-read || " $* " == *' -- '* ]]; then
		"$@"
		return
	fi
	"$@" &
	wait_until 60 is_capturing_or_over $!
	sleep 0.5
	kill -INT $! 2>/dev/null || true
	wait $!
}

# Gives the examples what they name: a project, a program, a store and an oops.
enter_test_host() {
	mkdir /tmp/host
	cd /tmp/host || return
	ln -s "$ROOT/build" build
	echo 'all: ; @true' >Makefile
	cp /bin/true app
	mount -t tmpfs tmpfs /var/lib
	install -D -t /var/lib/canopy "$SHARE/history.db"
	load_module plant_crash
}

oops() {
	refute bash -c 'echo oops >/dev/plant-crash'
}

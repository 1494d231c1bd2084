# SPDX-License-Identifier: GPL-2.0-or-later
# `stalls` on generated events that would fill the default rings of 64 CPUs: 2 MiB each, at 16
# bytes an event. Target: under 2 s. With 128 threads on each CPU, none is in the cache.
# shellcheck shell=bash source=tests/cli/lib.sh
. "$ROOT/tests/cli/lib.sh"

link_with_reader generate bench/sched-generate.c

printf '%12s %11s %7s %9s\n' 'busy threads' events 'CPU s' 'peak MiB'
for threads in 16 128; do
	./generate $((64 * 2048 * 1024 / 16)) 64 $threads >trace
	/usr/bin/time -o usage -f '%U %S %M' "$CANOPY" stalls trace --json >output
	awk -v threads=$((64 * threads)) -v events="$(jq .window.events output)" \
		'{ printf "%12d %11d %7.2f %9.0f\n", threads, events, $1 + $2, $3 / 1024 }' usage
done

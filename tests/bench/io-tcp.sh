# SPDX-License-Identifier: GPL-2.0-or-later
# `io` and `tcp` on generated events, through a pipe. IO_TCP_EVENTS lists the sizes.
# Target: under 200 MiB for 100 million events.
# shellcheck shell=bash source=tests/cli/lib.sh
. "$ROOT/tests/cli/lib.sh"

link_with_reader generate bench/io-tcp-generate.c

printf '%-6s %11s %7s %10s %9s\n' '' events 'CPU s' 'million/s' 'peak MiB'
for verb in io tcp; do
	for events in ${IO_TCP_EVENTS:-10000000 100000000}; do
		./generate $verb "$events" |
			/usr/bin/time -o usage -f '%U %S %M' "$CANOPY" $verb - --json >output
		assert_jq '.window.lost == 0, all(.devices[]?; .untimed == 0), all(.flows[]?; .owner != null)' output
		awk -v verb=$verb -v events="$(jq .window.events output)" '{ cpu = $1 + $2
			printf "%-6s %11d %7.2f %10.1f %9.1f\n", verb, events, cpu, events / cpu / 1e6, $3 / 1024 }' usage
	done
done

# SPDX-License-Identifier: GPL-2.0-or-later
# Reading a recording: how it grows with the number of CPUs and of events.
# shellcheck shell=bash source=tests/cli/lib.sh
. "$ROOT/tests/cli/lib.sh"

link_with_reader merge bench/merge.c unit/builder.c

for job in '2 2000000' '2 20000000' '16 20000000' '256 20000000'; do
	# shellcheck disable=SC2086
	./merge $job planted
	for form in '' --json; do
		/usr/bin/time -o usage -f '%U %S %M' "$CANOPY" stream $form planted >/dev/null
		awk -v what="stream $form" -v events="${job#* }" '{
			printf "%32s: %5.1f million a second, %d MiB\n", what, events / ($1 + $2) / 1e6,
				$3 / 1024 }' usage
	done
done

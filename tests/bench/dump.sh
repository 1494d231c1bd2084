# SPDX-License-Identifier: GPL-2.0-or-later
# Time and memory to read the dump of a 1 GiB and of an 8 GiB guest whose history is full.
# Target: a filtered dump of the smaller in under 2 s and 128 MiB.
# DUMP_GUESTS_MIB chooses other sizes.
# shellcheck shell=bash source=tests/system/crash-lib.sh
. "$ROOT/tests/system/crash-lib.sh"

# measure LABEL DUMP STATUS VERB [ARGUMENT...]: the least of three runs.
measure() {
	local status

	: >runs
	for _ in 1 2 3; do
		status=0
		/usr/bin/time -q -a -o runs -f '%U %S %e %M' "$CANOPY" "$4" "$2" "${@:5}" \
			>/dev/null 2>messages || status=$?
		assert_eq "$status" "$3" "the status of $4 $2 ($(<messages))"
	done
	awk '{ print $1 + $2, $3, $4 }' runs | sort -n | awk -v what="$1" -v size="$(stat -c %s "$2")" \
		'NR == 1 { printf "%-44s %9.1f %7.2f %7.2f %9.1f\n", what, size / 2^20, $1, $2, $3 / 1024 }'
}

# An anchor that cannot be found makes the reader look at every page.
hide_anchor() {
	local offset

	LC_ALL=C grep -abo ' Canopy live ' "$1" | while IFS=: read -r offset _; do
		printf x | dd of="$1" bs=1 seek="$offset" conv=notrunc status=none
	done
}

in_guest crash.sh <<'EOF'
load_canopy
modprobe null_blk
for cpu in 0 1; do
	taskset -c $cpu dd if=/dev/nullb0 of=/dev/null iflag=direct bs=4k count=40000 status=none
done
echo c >/proc/sysrq-trigger
EOF
in_guest capture.sh <<'EOF'
/usr/bin/time -f '%U %S %M' -o in-capture "$CANOPY" extract /proc/vmcore -o extracted 2>/dev/null
save -l /proc/vmcore lzo
EOF

printf '%-44s %9s %7s %7s %9s\n' '' 'file MiB' 'CPU s' 'wall s' 'peak MiB'
for mib in ${DUMP_GUESTS_MIB:-1024 8192}; do
	guest --memory "$mib" -t 600 --capture capture.sh crash.sh
	convert -c lzo zlib
	convert -F -c lzo >flat
	convert lzo plain
	hide_anchor plain
	convert -c plain absent
	echo "$mib MiB guest: $("$CANOPY" info lzo --json | jq .events) events"
	measure '  postmortem, lzo' lzo 0 postmortem
	measure '  postmortem, zlib' zlib 0 postmortem
	measure '  postmortem, zlib, flattened' flat 0 postmortem
	measure '  extract, zlib' zlib 0 extract -o copy
	measure "  every page of $(($(stat -c %s plain) >> 20)) MiB, zlib, no Canopy" absent 1 postmortem
	awk -v size="$(stat -c %s extracted)" '{
		printf "  extract in the capture kernel: %.2f s of guest CPU, %.1f MiB at most, a file of %.1f MiB\n",
			$1 + $2, $3 / 1024, size / 2^20 }' in-capture
	rm lzo zlib flat plain absent copy extracted
done

# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# The example commands of the README, the manual and the reader's help.

pages=("$ROOT/README.md" "$ROOT"/docs/*.md)
mapfile -t not_run < <(sed '/^#/d; s/ *# .*//' "$ROOT/tests/cli/examples-not-run.txt")

verbs() {
	"$CANOPY" --help | awk '/^  [a-z]/ { print $1 }'
}

# Prints host, guest, "listed PATTERN", or unknown. Whatever needs the module is written with sudo.
place_of() {
	local pattern

	for pattern in "${not_run[@]}"; do
		# shellcheck disable=SC2053 # it is a pattern
		[[ $1 != $pattern ]] || { echo "listed $pattern" && return; }
	done
	case $1 in
	'canopy-read '*) echo host ;;
	'sudo canopy-read'* | 'sudo build/canopy-read'* | 'sudo insmod build/'* | *' | sudo tee /dev/canopy-mark')
		echo guest
		;;
	*) echo unknown ;;
	esac
}

# list_examples FILE: a line of "PLACE<tab>SOURCE<tab>COMMAND" for each.
list_examples() {
	local verb source command

	awk -f "$ROOT/tests/cli/examples.awk" "${pages[@]}" >"$1.found"
	for verb in $(verbs); do
		"$CANOPY" "$verb" --help | sed -n "s/^  \([a-z].*\)*canopy-read/$verb --help\t\1canopy-read/p"
	done >>"$1.found"
	while IFS=$'\t' read -r source command; do
		printf '%s\t%s\t%s\n' "$(place_of "$command")" "$source" "$command"
	done <"$1.found" >"$1"
}

# run_examples FILE PLACE: runs each different one, and fails after the last if any did.
run_examples() {
	local place source command status failed=''
	local -A seen=()

	while IFS=$'\t' read -r -u 9 place source command; do
		[[ $place == "$2" && -z ${seen[$command]:-} ]] || continue
		seen[$command]=1 status=0
		(trap - ERR && eval "$command") </dev/null >/dev/null 2>example.err || status=$?
		echo "$status  $source  $command"
		((status == 0)) || { cat example.err && failed+=" $source"; }
	done 9<"$1"
	assert_ge "${#seen[@]}" 1 "examples for the $2"
	[[ -z $failed ]] || fail "examples failed at$failed"
}

# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Completes canopy-read from its own --help. Where nothing is offered, bash offers files.

# _canopy_read_choices PROGRAM VERB POSITION PREVIOUS CURRENT
_canopy_read_choices() {
	local help

	if (($3 == 1)); then
		"$1" --help | awk '/^  [a-z]/ { print $1 }'
		echo --help --version
		[[ $5 == -* ]] || return 0
	fi
	[[ $2 == [a-z]* && $2 != *[./]* ]] || set -- "$1" stream "${@:3}"
	help=$("$1" help "$2")
	awk -v position="$3" -v previous="$4" -v current="$5" '
		NR == 1 { has_commands = $4 ~ /^\[?COMMAND/ }
		has_commands && position == 2 && /^  [a-z]+  / { print $1 }
		/^  (-., |    )--/ {
			name = $1 ~ /,$/ ? $2 : $1
			if (current ~ /^-/) {
				print name
			} else if (previous == name && match($0, /  ([a-z]+, )+[a-z]+ or [a-z]+/)) {
				values = substr($0, RSTART, RLENGTH)
				gsub(/,| or /, " ", values)
				print values
			}
		}' <<<"$help"
}

_canopy_read() {
	local program=${1/#\~\//$HOME/} i

	COMPREPLY=()
	for ((i = 1; i < COMP_CWORD; i++)); do
		[[ ${COMP_WORDS[i]} == -- ]] || continue
		if declare -F _command_offset >/dev/null; then
			_command_offset $((i + 1))
		elif ((COMP_CWORD == i + 1)); then
			mapfile -t COMPREPLY < <(compgen -c -- "$2")
		fi
		return
	done
	mapfile -t COMPREPLY < <(compgen -W \
		"$(_canopy_read_choices "$program" "${COMP_WORDS[1]}" "$COMP_CWORD" "$3" "$2" 2>/dev/null)" -- "$2" || true)
}

complete -o default -F _canopy_read canopy-read

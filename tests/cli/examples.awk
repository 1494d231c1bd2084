# SPDX-License-Identifier: GPL-2.0-or-later
# Prints the examples of Markdown pages as "PAGE:LINE<tab>COMMAND". They are the lines of a block
# marked sh, those after "$ " in a block marked console, and the commands of canopy-read in tables.
# In any other block, what looks like a command is an error.

function found(command) {
	sub(/ +# .*/, "", command)
	print page ":" FNR "\t" command
}

FNR == 1 {
	page = FILENAME
	sub(/.*\//, "", page)
}

/^```/ {
	inside = !inside
	kind = substr($0, 4)
	next
}

inside && (held != "" || kind == "sh" || (kind == "console" && sub(/^\$ /, ""))) {
	sub(/^ +/, "")
	held = held $0
	if (!sub(/\\$/, "", held) && held != "") {
		found(held)
		held = ""
	}
	next
}

inside && kind != "console" && /^(\$|sudo|canopy-read) / {
	print page ":" FNR ": a command in a block that is not marked sh or console" >"/dev/stderr"
	status = 1
}

!inside && /^\|/ {
	gsub(/\\\|/, "|")
	count = split($0, piece, "`")
	for (i = 2; i <= count; i += 2)
		if (piece[i] ~ /^(sudo )?canopy-read |^sudo canopy-read$|\| sudo /)
			found(piece[i])
}

END {
	exit status
}

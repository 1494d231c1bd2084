# SPDX-License-Identifier: GPL-2.0-or-later
# Turns the Markdown of docs/formats.md into scdoc(5). Tables become lists of
# definitions, which fit a terminal.

function inline(text) {
	gsub(/\]\([^)]*\)/, "\001", text)
	while (match(text, /\[[^[]*\001/))
		text = substr(text, 1, RSTART - 1) substr(text, RSTART + 1, RLENGTH - 2) \
			substr(text, RSTART + RLENGTH)
	gsub(/`|\*\*/, "", text)
	return plain(text)
}

function table_row(    cell, count, i) {
	count = split($0, cell, / *\| */)
	if (!rows++) {
		split($0, heading, / *\| */)
		if (count == 4)
			print inline(heading[2] " / " heading[3]) ":"
	}
	if (rows <= 2)
		return
	print "\n*" inline(cell[2]) "*"
	for (i = 3; i < count; i++)
		if (cell[i] != "")
			print "\t" (count > 4 ? "- " inline(heading[i]) ": " : "") inline(cell[i])
}

/^```/ { verbatim(!in_verbatim); next }
in_verbatim { print kept($0); next }
/^\|/ { table_row(); next }
{ rows = 0 }
/^# / { next }
/^## / { print toupper(substr($0, 2)); next }
/^### / { print substr($0, 2); next }
/^(- |  )/ { print substr($0, 1, 2) inline(substr($0, 3)); next }
{ print inline($0) }

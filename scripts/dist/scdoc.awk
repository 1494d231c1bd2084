# SPDX-License-Identifier: GPL-2.0-or-later
# What the converters to scdoc(5) share.

# Text that scdoc will show as it is, at the start of a line too.
function plain(text) {
	gsub(/[\\*_]/, "\\\\&", text)
	sub(/\+\+$/, "+\\+", text)
	return text ~ /^[-#.;|[\]:`]/ ? "\\" text : text
}

# Begins or ends a block whose lines are kept.
function verbatim(wanted) {
	if (wanted != in_verbatim)
		print wanted ? "\n```" : "```\n"
	in_verbatim = wanted
}

function kept(text) {
	gsub(/\\/, "&&", text)
	return text
}

# SPDX-License-Identifier: GPL-2.0-or-later
# Turns "canopy-read --help", and then each verb's help, into scdoc(5).

function item(term, text) {
	print "\n*" plain(term) "*\n\t" plain(text)
}

/^Usage: / {
	verbatim(0)
	part = pages++ ? "summary" : "overview"
	if (part == "summary") {
		print "\n## " $3 "\n"
		print "*canopy-read " $3 "* " plain(substr($0, length("Usage: canopy-read " $3) + 2))
	}
	next
}

part == "overview" {
	if (/^[A-Z].*:$/) {
		print "\n" $0 "\n"
	} else if (/^  [a-z]/) {
		verb = $1
		sub(/^ *[^ ]+ +/, "")
		print "- *" verb "*: " plain($0)
	}
	next
}

/^Options:$/ {
	part = "options"
	next
}

part == "options" && NF {
	sub(/^ +/, "")
	match($0, /  +/)
	term = substr($0, 1, RSTART - 1)
	if (term != "--strict" && term != "-h, --help")
		item(term, substr($0, RSTART + RLENGTH))
	next
}

part == "summary" && /^[a-z]/ {
	print plain(toupper(substr($0, 1, 1)) substr($0, 2)) "."
	next
}

{
	part = part == "options" ? "details" : part
	verbatim(/^ / ? 1 : 0)
	print in_verbatim ? kept($0) : plain($0)
}

END {
	verbatim(0)
}

# SPDX-License-Identifier: GPL-2.0-or-later
# Turns "canopy-read --help", and then each verb's help, into scdoc(5).

/^Usage: / {
	verbatim(0)
	part = pages++ ? "verb" : "overview"
	if (part == "verb") {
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
	verbatim(0)
	part = "options"
	next
}

# A long option has its text on the next line, and long text goes on there.
part == "options" && /^          / {
	sub(/^ +/, "")
	print "\t" plain($0)
	next
}

part == "options" && /^ / {
	sub(/^ +/, "")
	split($0, field, /  +/)
	if (field[1] == "--strict" || field[1] == "--max-memory SIZE" || field[1] == "-h, --help")
		next
	print "\n*" plain(field[1]) "*"
	if (field[2] != "")
		print "\t" plain(field[2])
	next
}

{
	verbatim(/^ / ? 1 : 0)
	print in_verbatim ? kept($0) : plain($0)
}

END {
	verbatim(0)
}

# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# planter NAME: builds tests/cli/NAME.c, which plants a recording, as ./NAME.
planter() {
	[[ -x $1 ]] || link_with_reader "$1" "cli/$1.c" unit/builder.c
}

# plant FILE [stuck]: the recording that planted.c describes.
plant() {
	planter planted
	./planted "$@"
}

# page_data ARGUMENT...: the data of the page that `report` makes.
page_data() {
	"$CANOPY" report "$@" -o page.html 2>said
	sed -n 's|^<script type="application/json" id="data">\(.*\)</script>$|\1|p' page.html
}

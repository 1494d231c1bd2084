# SPDX-License-Identifier: GPL-2.0-or-later
# title: One page to attach to a bug
# where: host
# shellcheck shell=bash

if [[ ! -e after.canopy ]]; then
	echo "this step reads what another records: make demo ONLY='profile report'" >&2
	exit 1
fi
show 'canopy-read report after.canopy -o report.html'
echo "Open $PWD/report.html in a browser."

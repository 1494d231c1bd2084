# SPDX-License-Identifier: GPL-2.0-or-later
# title: One page to attach to a bug
# where: host
# shellcheck shell=bash

needs after.canopy profile
show 'canopy-read report after.canopy -o report.html'
echo "Open $PWD/report.html in a browser."

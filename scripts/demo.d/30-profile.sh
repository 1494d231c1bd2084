# SPDX-License-Identifier: GPL-2.0-or-later
# title: Where the time goes, and what a change made worse
# where: guest
# shellcheck shell=bash

cp "$WORKLOADS/endpoints" /tmp
show 'canopy-read record -o before.canopy --freq 199 -- endpoints 30 10 20 >/dev/null'
show 'canopy-read record -o after.canopy --freq 199 -- endpoints 30 40 20 >/dev/null'
show 'canopy-read flame after.canopy --wall --only-command --top 4'
show 'canopy-read flame after.canopy --wall --only-command -o flame.html'
show 'canopy-read diff before.canopy after.canopy --only-command --only stack,request --top 4 -o diff.html'

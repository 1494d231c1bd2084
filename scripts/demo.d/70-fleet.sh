# SPDX-License-Identifier: GPL-2.0-or-later
# title: History in a store, and one version against another
# where: host
# shellcheck shell=bash

needs after.canopy profile
export CANOPY_STORE=history.db
show 'canopy-read push before.canopy --label version=1 --keep-label endpoint'
show 'canopy-read push after.canopy --label version=2 --keep-label endpoint'
show 'canopy-read fleet top --service endpoints --by endpoint'
show 'canopy-read fleet diff --service endpoints --after-where version=2 --top 2'

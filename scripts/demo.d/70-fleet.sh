# SPDX-License-Identifier: GPL-2.0-or-later
# title: History in a store, and one version against another
# where: guest
# shellcheck shell=bash

cp "$WORKLOADS/endpoints" .
[[ -e before.canopy ]] || canopy-read record -o before.canopy --freq 199 -- ./endpoints 30 10 20 >/dev/null
[[ -e after.canopy ]] || canopy-read record -o after.canopy --freq 199 -- ./endpoints 30 40 20 >/dev/null
export CANOPY_STORE=/tmp/history.db
show 'canopy-read push before.canopy --label version=1 --keep-label endpoint'
show 'canopy-read push after.canopy --label version=2 --keep-label endpoint'
show 'canopy-read fleet top --service endpoints --by endpoint'
show 'canopy-read fleet diff --service endpoints --after-where version=2 --top 2'
show 'canopy-read fleet calendar --service endpoints -o calendar'

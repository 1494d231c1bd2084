# SPDX-License-Identifier: GPL-2.0-or-later
# title: A request that waited in a thread pool's queue
# where: guest
# shellcheck shell=bash
cp "$WORKLOADS/marked" shop
show 'canopy-read record -o shop.rec -- ./shop pool >/dev/null'
show 'canopy-read explain shop.rec --name "GET /cart" --spans'

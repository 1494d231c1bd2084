# SPDX-License-Identifier: GPL-2.0-or-later
# title: A request that waited in a thread pool's queue
# where: guest
# shellcheck shell=bash
cp "$WORKLOADS/marked" /tmp/shop
show 'canopy-read record -o shop.canopy -- shop pool >/dev/null'
show 'canopy-read explain shop.canopy --name "GET /cart" --spans'

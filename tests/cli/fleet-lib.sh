# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# shellcheck source=tests/cli/lib.sh
. "$ROOT/tests/cli/lib.sh"
# shellcheck source=tests/cli/clickhouse-lib.sh
. "$ROOT/tests/cli/clickhouse-lib.sh"

unset CANOPY_STORE CANOPY_STORE_USER CANOPY_STORE_PASSWORD

# A test that runs across midnight would see its days move.
until ((EPOCHSECONDS % 86400 < 86400 - 120)); do sleep 1; done

# day N: the date N days ago.
day() {
	date -u -d "$1 days ago" +%F
}

# generate_fleet STORE HOSTS HOURS SAMPLES: see fleet-generate.c.
generate_fleet() {
	[[ -x fleet-generator ]] || link_with_reader fleet-generator bench/fleet-generate.c
	./fleet-generator "$@"
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The SQL aggregates percentile(value, P), for P from 0 to 100, and
 * median(value). They are exact, by nearest rank, and ignore nulls.
 */
#ifndef STORE_PERCENTILE_H
#define STORE_PERCENTILE_H

#include <sqlite3.h>

int percentile_register(sqlite3 *db);

#endif

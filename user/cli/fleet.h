/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the commands of the verb `fleet` share. */
#ifndef CLI_FLEET_H
#define CLI_FLEET_H

#include "cli/profile_input.h"
#include "store/history.h"

struct fleet {
	const struct args *args;
	struct store *store;
	struct history_choice choice; /* its first selection is @selection */
	struct profile_selection selection;
	struct profile_filter filter; /* for the command to apply */
};

/* "KEY=VALUE" or "KEY!=VALUE"; the keys since and until change the period instead. */
must_check struct error *fleet_parse_test(struct history_choice *choice,
					  struct profile_selection *selection, const char *text);

/* In words, for a title. The caller frees it. */
char *fleet_describe(const struct history_choice *choice);

/* States the loss in what was chosen. */
must_check struct error *fleet_note_loss(const struct fleet *fleet,
					 const struct history_choice *choice,
					 struct report *report);

/* Gives the report the choice and its loss, and shows it. */
must_check struct error *fleet_show(const struct fleet *fleet, struct report *report);

must_check struct error *fleet_nothing(const struct fleet *fleet,
				       const struct history_choice *choice, const char *what);

must_check struct error *fleet_flame(struct fleet *fleet);
must_check struct error *fleet_calendar(struct fleet *fleet);
must_check struct error *fleet_diff(struct fleet *fleet);
must_check struct error *fleet_top(struct fleet *fleet);
must_check struct error *fleet_hosts(struct fleet *fleet);
must_check struct error *fleet_counters(struct fleet *fleet);
must_check struct error *fleet_messages(struct fleet *fleet);
must_check struct error *fleet_dataset(struct fleet *fleet);
must_check struct error *fleet_init(struct fleet *fleet);
must_check struct error *fleet_maintain(struct fleet *fleet);

#endif

// SPDX-License-Identifier: GPL-2.0-or-later
/* Sentences about the sections' tables. Each says only what its row of evidence does. */
#include <stdarg.h>
#include <stdio.h>

#include "analysis/survey.h"
#include "base/units.h"
#include "model/request_path.h"

#define MOST_FINDINGS 12
#define TAILS_TOLD 3
#define SATURATED 0.9
#define STUCK_NS NS_PER_S

/* A row of evidence. A table or a row that is not there has only unknown cells. */
struct row {
	struct dossier *dossier;
	const struct section *section;
	const struct table *table;
	size_t index;
};

static bool exists(struct row row)
{
	return row.table && row.index < table_rows(row.table);
}

static const struct cell *cell_of(struct row row, const char *key)
{
	const struct column *column = exists(row) ? table_column(row.table, key) : NULL;
	const struct cell *cell =
		column ? &table_row(row.table, row.index)[column - row.table->columns.items] : NULL;

	return cell && cell->known ? cell : NULL;
}

static const char *text_of(struct row row, const char *key)
{
	return cell_of(row, key) ? cell_of(row, key)->text : "";
}

static u64 number_of(struct row row, const char *key)
{
	return cell_of(row, key) ? cell_of(row, key)->u : 0;
}

static double share_of(struct row row, const char *key)
{
	return cell_of(row, key) ? cell_of(row, key)->real : 0;
}

#define time_of(row, key) (format_duration(number_of(row, key)).text)

static const char *at_least(struct row row, const char *key)
{
	return number_of(row, key) ? "at least " : "";
}

static struct row first_of(struct row row, const char *table)
{
	return (struct row){ row.dossier, row.section, report_find(&row.section->report, table) };
}

static struct row nested(struct row row, const char *key)
{
	return (struct row){ row.dossier, row.section,
			     cell_of(row, key) ? cell_of(row, key)->table : NULL };
}

printf_like(3, 4) static struct finding *find(struct row row, u64 weight_ns, const char *format,
					      ...)
{
	struct finding *finding = vec_add(&row.dossier->findings);
	char text[1024];
	va_list list;

	va_start(list, format);
	vsnprintf(text, sizeof(text), format, list);
	va_end(list);
	*finding = (struct finding){
		intern_text(&row.dossier->texts, text), weight_ns, false, row.section,
		row.table ? row.table->name : NULL,	row.index
	};
	return finding;
}

/* What follows an amount of time, for a row with a cause, a place and perhaps a culprit. */
static char *spent(struct row row)
{
	static const char *const phrases[CAUSES] = {
		[CAUSE_RUNNING] = "running in",
		[CAUSE_RUNNABLE] = "waiting for a CPU in",
		[CAUSE_THROTTLED] = "out of CPU quota in",
		[CAUSE_INTERRUPT] = "lost to interrupts in",
		[CAUSE_DISK_QUEUE] = "in the queue of",
		[CAUSE_DISK_DEVICE] = "inside the disk",
		[CAUSE_TIMER] = "asleep on a timer in",
		[CAUSE_NETWORK] = "waiting for the network on",
		[CAUSE_RETRANSMIT] = "waiting for a retransmission on",
		[CAUSE_RECEIVE_WINDOW] = "held by the receiver's window on",
		[CAUSE_CONGESTION] = "held by congestion on",
		[CAUSE_SPAN] = "in",
		[CAUSE_UNKNOWN] = "for no known cause in",
	};
	const char *where = text_of(row, "where"), *culprit = text_of(row, "culprit");
	const char *operation = text_of(row, "operation");
	bool behind = *culprit && strcmp(culprit, where) != 0;
	enum cause cause = 0;

	while (cause < CAUSE_UNKNOWN && strcmp(cause_names[cause], text_of(row, "cause")) != 0)
		cause++;
	return xformat("%s%s %.160s%s%.160s%s%.160s",
		       *text_of(row, "via") ? "queued for a thread that was " : "", phrases[cause],
		       where, *operation ? ": " : "", operation, behind ? ", behind " : "",
		       behind ? culprit : "");
}

static void of_postmortem(struct row section)
{
	struct row facts = { section.dossier, section.section, section.section->report.facts };
	struct row io = first_of(section, "inflight"), task = first_of(section, "blocked");

	if (*text_of(facts, "cause"))
		find(section, UINT64_MAX, "The kernel reported: %.300s", text_of(facts, "cause"))
			->grave = true;
	if (number_of(io, "age_ns") >= STUCK_NS)
		find(io, number_of(io, "age_ns"),
		     "At the end, a %s on %s had been in flight for %s.", text_of(io, "op"),
		     text_of(io, "device"), time_of(io, "age_ns"))
			->grave = true;
	if (!strcmp(text_of(task, "state"), "D") && number_of(task, "blocked_ns") >= STUCK_NS)
		find(task, number_of(task, "blocked_ns"),
		     "At the end, %s had been in uninterruptible sleep for %s%s.",
		     text_of(task, "task"), at_least(task, "at_least"), time_of(task, "blocked_ns"))
			->grave = true;
}

static void of_requests(struct row section)
{
	struct row slowest = first_of(section, "waterfalls"), chief = nested(slowest, "causes");
	struct row culprit = first_of(section, "culprits");
	u64 weight_ns = number_of(slowest, "duration_ns"), count = section.section->map->count;
	unsigned int told = 0;

	if (exists(chief)) {
		autofree char *how = spent(chief);

		find(slowest, weight_ns, "The %s, %s, took %s%s, of which %s %s.",
		     strcmp(text_of(slowest, "why"), "the command") ? "slowest request" : "command",
		     text_of(slowest, "name"), at_least(slowest, "partial"),
		     time_of(slowest, "duration_ns"), time_of(chief, "total_ns"), how);
	}
	for (struct row group = first_of(section, "groups"); exists(group) && told < TAILS_TOLD;
	     group.index++) {
		struct row tail = nested(group, "tail");
		autofree char *how = NULL;

		if (!number_of(group, "slow") || !exists(tail))
			continue;
		how = spent(tail);
		told++;
		find(group, weight_ns,
		     "%" PRIu64 " of %" PRIu64 " %.160s requests took over %s, against a median "
		     "of %s. Slow ones spent %s more %s.",
		     number_of(group, "slow"), number_of(group, "count"), text_of(group, "name"),
		     time_of(group, "normal.high_ns"), time_of(group, "median_ns"),
		     time_of(tail, "excess_ns"), how);
	}
	if (count > 1 && exists(culprit)) {
		autofree char *how = spent(culprit);

		find(culprit, weight_ns / 2,
		     "Over all %" PRIu64
		     " requests, the largest part of the time (%.1f%%) was spent %s.",
		     count, 100 * share_of(culprit, "share"), how);
	}
}

static void of_sched(struct row section)
{
	struct row wait = first_of(section, "outliers"), busiest = first_of(section, "cpus");
	size_t saturated = 0;

	if (exists(wait))
		find(wait, number_of(wait, "duration_ns"),
		     "The longest wait for a CPU was %s%s, by %s: %s.", at_least(wait, "at_least"),
		     time_of(wait, "duration_ns"), text_of(wait, "thread"),
		     text_of(wait, "reason"));
	for (struct row cpu = busiest; exists(cpu); cpu.index++) {
		saturated += share_of(cpu, "busy") >= SATURATED;
		if (share_of(cpu, "busy") > share_of(busiest, "busy"))
			busiest = cpu;
	}
	if (saturated)
		find(busiest, number_of(wait, "duration_ns"),
		     "%zu of %zu CPUs had little time to spare: cpu%" PRIu64 " was %.0f%% busy.",
		     saturated, table_rows(busiest.table), number_of(busiest, "cpu"),
		     100 * share_of(busiest, "busy"));
}

static void of_disks(struct row section)
{
	struct row io = first_of(section, "outliers");

	if (exists(io))
		find(io, number_of(io, "duration_ns"),
		     "The slowest I/O, a %s on %s%s%s, took %s%s: %s.", text_of(io, "op"),
		     text_of(io, "device"), *text_of(io, "submitter") ? " by " : "",
		     text_of(io, "submitter"), at_least(io, "at_least"), time_of(io, "duration_ns"),
		     text_of(io, "reason"));
	for (struct row device = first_of(section, "load"); exists(device); device.index++)
		if (number_of(device, "errors"))
			find(device, 0, "%" PRIu64 " of the I/Os on %s failed.",
			     number_of(device, "errors"), text_of(device, "device"))
				->grave = true;
}

static void of_flows(struct row section)
{
	struct row stall = first_of(section, "outliers"), worst = first_of(section, "flows");

	if (exists(stall))
		find(stall, number_of(stall, "duration_ns"),
		     "The connection %s lost %s%s (%s)%s%s.", text_of(stall, "flow"),
		     at_least(stall, "at_least"), time_of(stall, "duration_ns"),
		     text_of(stall, "kind"), *text_of(stall, "reason") ? ": " : "",
		     text_of(stall, "reason"));
	for (struct row flow = worst; exists(flow); flow.index++)
		if (number_of(flow, "retransmits") > number_of(worst, "retransmits"))
			worst = flow;
	if (number_of(worst, "retransmits"))
		find(worst, 0, "The connection %s retransmitted most: %" PRIu64 " of its segments.",
		     text_of(worst, "flow"), number_of(worst, "retransmits"));
}

static bool comes_before(const struct finding *a, const struct finding *b)
{
	return a->grave != b->grave ? a->grave : a->weight_ns > b->weight_ns;
}

void survey_findings(struct dossier *dossier)
{
	static void (*const finders[SECTION_KINDS])(struct row section) = {
		[SECTION_POSTMORTEM] = of_postmortem, [SECTION_REQUESTS] = of_requests,
		[SECTION_SCHED] = of_sched,	      [SECTION_DISKS] = of_disks,
		[SECTION_FLOWS] = of_flows,
	};
	struct finding *findings;

	vec_for_each(section, &dossier->sections)
		if (finders[(*section)->kind])
			finders[(*section)->kind]((struct row){ dossier, *section });
	/* By insertion, as equals must keep their order. */
	findings = dossier->findings.items;
	for (size_t i = 1; i < dossier->findings.count; i++) {
		struct finding moved = findings[i];
		size_t at = i;

		for (; at && comes_before(&moved, &findings[at - 1]); at--)
			findings[at] = findings[at - 1];
		findings[at] = moved;
	}
	dossier->findings.count = min_of(dossier->findings.count, MOST_FINDINGS);
}

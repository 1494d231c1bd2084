// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads --from, --to, --pid, --tid, --comm and --cgroup. */
#include "base/units.h"
#include "cli/input.h"

#define CGROUP_MOUNT "/sys/fs/cgroup"

const struct option_spec time_options[] = {
	{ "from", 0, OPTION_TEXT, "T",
	  "start here: 2s into the window, -2s before its end, or @1234.5 as stream shows it" },
	{ "to", 0, OPTION_TEXT, "T", "end here; written like --from" },
	{ 0 },
};

const struct option_spec task_options[] = {
	{ "pid", 'p', OPTION_TEXT, "PID,...", "only these processes" },
	{ "tid", 0, OPTION_TEXT, "TID,...", "only these threads" },
	{ "comm", 0, OPTION_TEXT, "NAME", "only tasks of this name or shell pattern; repeatable" },
	{ "cgroup", 0, OPTION_TEXT, "PATH", "only tasks in or below this cgroup; repeatable" },
	{ 0 },
};

/* Text shows seconds and JSON nanoseconds, and either can be pasted. */
static struct error *parse_instant(const char *text, u64 *ns)
{
	autofree char *seconds = xformat("%ss", text);

	if (text[strspn(text, "0123456789.")])
		return parse_duration(text, ns);
	return strlen(text) >= 10 && !strchr(text, '.') ? parse_count(text, ns) :
							  parse_duration(seconds, ns);
}

static struct error *parse_time(const char *text, u64 start_ns, u64 end_ns, u64 *ns)
{
	u64 offset;

	if (*text == '@')
		return parse_instant(text + 1, ns);
	if (*text != '-') {
		TRY(parse_duration(text + (*text == '+'), &offset));
		*ns = start_ns + min_of(offset, TIME_NEVER - start_ns);
		return NULL;
	}
	TRY(parse_duration(text + 1, &offset));
	if (end_ns == TIME_NEVER)
		return error_usage("the end of a live or piped input is not known in advance");
	*ns = end_ns - min_of(offset, end_ns - start_ns);
	return NULL;
}

static struct error *parse_times(struct filter *filter, const struct args *args, u64 start_ns,
				 u64 end_ns)
{
	const char *from = args_text(args, "from", NULL), *to = args_text(args, "to", NULL);

	if (from)
		TRY(error_wrap(parse_time(from, start_ns, end_ns, &filter->from_ns), "--from"));
	if (to)
		TRY(error_wrap(parse_time(to, start_ns, end_ns, &filter->to_ns), "--to"));
	if (filter->from_ns > filter->to_ns)
		return error_usage("--from %s is after --to %s", from, to);
	if (filter->from_ns > end_ns)
		return error_usage("--from %s is after the input's end: it lasts %s (a time that "
				   "stream shows is written @TIME)",
				   from, format_duration(end_ns - start_ns).text);
	return NULL;
}

static struct error *parse_ids(const struct args *args, const char *name, u32 **ids, size_t *count,
			       size_t *room)
{
	const char *list;

	for (size_t i = 0; (list = args_nth(args, name, i)); i++) {
		autofree char *copy = xstrdup(list);
		u64 id;

		for (char *rest = copy, *word; (word = strsep(&rest, ","));) {
			TRY(error_wrap(parse_count(word, &id), "--%s", name));
			if (id > INT32_MAX)
				return error_usage("--%s: %s is too large", name, word);
			*ids = vec_grown(*ids, room, *count + 1, sizeof(**ids));
			(*ids)[(*count)++] = id;
		}
	}
	return NULL;
}

struct error *input_filter(struct filter *filter, const struct args *args, u64 start_ns, u64 end_ns)
{
	const char *text;

	*filter = FILTER_ALL;
	for (size_t i = 0; (text = args_nth(args, "comm", i)); i++)
		vec_push(&filter->comms, text);
	for (size_t i = 0; (text = args_nth(args, "cgroup", i)); i++) {
		if (!strncmp(text, CGROUP_MOUNT, strlen(CGROUP_MOUNT)))
			text += strlen(CGROUP_MOUNT);
		vec_push(&filter->cgroups, text);
	}
	TRY(parse_ids(args, "pid", &filter->pids.items, &filter->pids.count, &filter->pids.room));
	TRY(parse_ids(args, "tid", &filter->tids.items, &filter->tids.count, &filter->tids.room));
	return parse_times(filter, args, start_ns, end_ns);
}

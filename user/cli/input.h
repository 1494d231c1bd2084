/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Turns a command line into a trace and a filter: INPUT, the live rings until
 * --duration or Ctrl-C, or a capture around CMD.
 *
 *	scoped(input_close) struct input input = { 0 };
 *
 *	TRY(input_open(&input, args, input_path(args), NULL));
 *	while ((event = trace_next(input.trace)))
 *		...;
 *	TRY(input_finish(&input));
 */
#ifndef CLI_INPUT_H
#define CLI_INPUT_H

#include "cli/verb.h"
#include "report/report.h"
#include "source/source.h"
#include "trace/filter.h"
#include "trace/writer.h"

extern const struct option_spec capture_options[]; /* --events --duration --freq --stack-bytes */
extern const struct option_spec time_options[]; /* --from --to */
extern const struct option_spec task_options[]; /* --pid --tid --comm --cgroup */
extern const struct option_spec source_options[]; /* --oops --kallsyms --vmlinux */

/* What `record` asks for, and what it asks for around a command. */
#define INPUT_RECORD_EVENTS "default,socket"
#define INPUT_COMMAND_EVENTS INPUT_RECORD_EVENTS ",offcpu,syscall,irq"
#define INPUT_STACK_BYTES 16384

/* A verb's wishes. The options override them. */
struct input_needs {
	const char *events; /* to capture; NULL is "default" */
	u32 stack_bytes;
	bool rewind; /* a capture or a pipe goes through a temporary file first */
	bool ragged; /* see trace_keep_ragged() */
	bool no_socket_list; /* silent connections do not matter: see trace/socket_list.h */
	bool command_keeps_stdout; /* no results go there, so CMD's need not go to stderr */
};

struct input {
	struct trace *trace;
	struct filter filter;
	bool live; /* events come as they happen */
	struct capture *capture;
	const struct args *args;
};

/* The first INPUT, or NULL. */
const char *input_path(const struct args *args);

/*
 * A NULL @path is a capture; CMD is started when its first events are asked
 * for. @needs may be NULL. Whatever the result, call input_close().
 */
must_check struct error *input_open(struct input *input, const struct args *args, const char *path,
				    const struct input_needs *needs);

/* The same, for a verb that has looked at the file's format. Takes @file. */
must_check struct error *input_adopt(struct input *input, const struct args *args,
				     struct source_file *file, const struct input_needs *needs);

/* Says how to end a capture that has no end of its own and shows nothing until then. */
void input_announce(const struct input *input);

/* The window, narrowed by --from and --to. A live or piped end is known only at the end. */
u64 input_start_ns(const struct input *input);
u64 input_end_ns(const struct input *input);

/* Sets the times of @window to those, and leaves its counts. */
void input_describe_window(const struct input *input, struct report_window *window);

/* Whether it is one of the events that a report's heading counts. */
static inline bool input_counts(const struct input *input, const struct event *event)
{
	return event->id != CANOPY_EVENT_lost && filter_time(&input->filter, event->ts_ns);
}

/* After the last event: trace_result(), and a warning for each kind of missing data. */
must_check struct error *input_finish(struct input *input);

void input_close(struct input *input);

/* The filter alone, for an import whose times run from @start_ns to @end_ns. */
must_check struct error *input_filter(struct filter *filter, const struct args *args, u64 start_ns,
				      u64 end_ns);

/*
 * Writes an input that is yet unread to a recording at @path ("-" is stdout),
 * with the names of its stacks and within --from and --to, and finishes it.
 */
must_check struct error *input_save(struct input *input, const char *path,
				    struct writer_totals *totals);

#endif

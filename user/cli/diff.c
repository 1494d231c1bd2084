// SPDX-License-Identifier: GPL-2.0-or-later
#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>

#include "base/notice.h"
#include "base/units.h"
#include "cli/diff_input.h"
#include "cli/show.h"
#include "cli/stack_options.h"

#define DEFAULT_ROWS 12

static const struct option_spec side_options[] = {
	{ "before", 0, OPTION_TEXT, "PATH", "a run, or a directory of runs; may be repeated" },
	{ "after", 0, OPTION_TEXT, "PATH", "likewise" },
	{ "together", 0, OPTION_FLAG, NULL, "a side's files are parts of one run" },
	{ "split", 0, OPTION_DURATION, "TIME", "compare the input before and after this far in" },
	{ "slow", 0, OPTION_FLAG, NULL, "compare the input's normal requests with its slow ones" },
	{ "before-where", 0, OPTION_TEXT, "KEY=VALUE", "what the side before takes: see below" },
	{ "after-where", 0, OPTION_TEXT, "KEY=VALUE", "likewise" },
	{ "port", 0, OPTION_COUNT, "PORT", "infer requests from the turns of a TCP port" },
	{ "only", 0, OPTION_TEXT, "LIST", "of cause, stack, request, run-queue, io and syscall" },
	{ "per", 0, OPTION_TEXT, "BASIS", "compare stacks by share, second, run or request" },
	{ "exact-names", 0, OPTION_FLAG, NULL, "keep lambda numbers, addresses and hashes apart" },
	{ "confidence", 0, OPTION_TEXT, "PERCENT", "that no significant change is noise (99%)" },
	{ "fail-above", 0, OPTION_TEXT, "PERCENT",
	  "exit 3 on a significant rise of more than this" },
	{ "top", 'n', OPTION_COUNT, "N", "changes of each kind to list (12); 0 for all" },
	{ 0 },
};

static const char *const side_words[] = { "before", "after" };

struct paths {
	char **items;
	size_t count;
	size_t room;
};

static void paths_free(struct paths *paths)
{
	vec_for_each(path, paths)
		free(*path);
	vec_free(paths);
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

static struct error *add_path(struct paths *paths, const char *path)
{
	struct dirent **entries;
	struct stat status;
	int count;

	if (!strcmp(path, "-") || stat(path, &status) || !S_ISDIR(status.st_mode)) {
		vec_push(paths, xstrdup(path));
		return NULL;
	}
	count = scandir(path, &entries, is_visible, versionsort);
	if (count < 0)
		return error_system(errno, "cannot list %s", path);
	for (int i = 0; i < count; i++) {
		vec_push(paths, xformat("%s/%s", path, entries[i]->d_name));
		free(entries[i]);
	}
	free(entries);
	return count ? NULL : error_new("%s is an empty directory", path);
}

static struct error *parse_percent(const struct args *args, const char *option, double *share)
{
	const char *text = args_text(args, option, NULL);
	char *end;

	if (!text)
		return NULL;
	*share = strtod(text, &end) / 100;
	if (end == text || text + strspn(text, "0123456789.") != end ||
	    (*end && strcmp(end, "%") != 0))
		return error_usage("--%s: '%s' is not a percentage, such as 5%%", option, text);
	return NULL;
}

static struct error *parse_families(const char *list, unsigned int *families)
{
	autofree char *copy = xstrdup(list);
	char *left = copy;

	*families = 0;
	for (char *word; (word = strsep(&left, ","));) {
		enum diff_family family = 0;

		if (*word && word[strlen(word) - 1] == 's')
			word[strlen(word) - 1] = '\0';
		while (family < DIFF_FAMILIES && strcmp(word, diff_family_name(family)) != 0)
			family++;
		if (family == DIFF_FAMILIES)
			return error_usage(
				"--only: choose from cause, stack, request, run-queue, io and syscall, not '%s'",
				list);
		*families |= 1U << family;
	}
	return NULL;
}

static struct error *parse_options(const struct args *args, struct diff_options *options)
{
	static const char *const bases[] = { "", "share", "second", "run", "request" };
	const char *per = args_text(args, "per", NULL);

	for (size_t i = 1; per && i < ARRAY_SIZE(bases); i++)
		if (!strcmp(per, bases[i]))
			options->basis = i;
	if (per && !options->basis)
		return error_usage("--per: '%s' is not share, second, run or request", per);
	TRY(parse_percent(args, "confidence", &options->confidence));
	if (args_has(args, "confidence") && (options->confidence < 0.5 || options->confidence >= 1))
		return error_usage("--confidence must be at least 50%% and under 100%%");
	return NULL;
}

/* Fills each side's choice, and @words with what it says. */
static struct error *parse_choices(struct diff_input *input, const struct args *args,
				   struct buffer words[2])
{
	struct profile_selection *choices = input->choices;

	if (args_has(args, "split") && !args_number(args, "split", 0))
		return error_usage("--split: nothing comes before 0");
	choices[0].to_ns = choices[1].from_ns = args_number(args, "split", 0);
	for (int side = 0; side < 2; side++) {
		autofree char *option = xformat("%s-where", side_words[side]);
		const char *text;

		if (args_has(args, "split"))
			buffer_format(&words[side], ", %s %s", side ? "from" : "until",
				      args_text(args, "split", ""));
		if (args_has(args, "slow")) {
			profile_selection_add(&choices[side], "speed", side ? "slow" : "normal",
					      false);
			buffer_text(&words[side], side ? ", slow requests" : ", normal requests");
		}
		for (size_t i = 0; (text = args_nth(args, option, i)); i++) {
			TRY(error_wrap(profile_selection_parse(&choices[side], text), "--%s",
				       option));
			buffer_format(&words[side], ", %s", text);
		}
	}
	return NULL;
}

/* Where only one side of a shared input is described, the other is the rest. */
static struct error *choose_the_rest(struct diff_input *input, struct buffer words[2])
{
	int rest = !!words[0].size;
	const struct profile_selection *given = &input->choices[!rest];
	const struct label_test *test = given->tests.items;

	if (words[0].size && words[1].size)
		return NULL;
	if (given->tests.count != 1 || given->from_ns || given->to_ns)
		return error_usage("give --%s-where too", side_words[rest]);
	profile_selection_add(&input->choices[rest], test->key, test->value, !test->negated);
	buffer_format(&words[rest], ", %s%s=%s", test->key, test->negated ? "" : "!", test->value);
	return NULL;
}

static struct error *read_side(struct diff_input *input, const struct paths *paths, int first,
			       int last, struct buffer names[2], struct buffer words[2])
{
	bool together = first != last || args_has(input->wish.args, "together");
	size_t step = together ? paths->count : 1;

	for (size_t i = 0; i < paths->count; i += step)
		TRY(diff_input_add(input, (const char *const *)paths->items + i, step, first,
				   last));
	for (int side = first; side <= last; side++) {
		buffer_text(&names[side], paths->items[0]);
		if (paths->count > 1)
			buffer_format(&names[side], " and %zu more", paths->count - 1);
		buffer_text(&names[side], buffer_string(&words[side]));
	}
	return NULL;
}

static struct error *read_named_sides(struct diff_input *input, struct buffer names[2],
				      struct buffer words[2])
{
	const struct args *args = input->wish.args;

	for (int side = 0; side < 2; side++) {
		scoped(paths_free) struct paths paths = { 0 };
		const char *path;

		if (args->inputs.count)
			TRY(add_path(&paths, args->inputs.items[side]));
		for (size_t i = 0; (path = args_nth(args, side_words[side], i)); i++)
			TRY(add_path(&paths, path));
		if (!paths.count)
			return error_usage("nothing is named for the side %s", side_words[side]);
		TRY(read_side(input, &paths, side, side, names, words));
	}
	return NULL;
}

static struct error *read_sides(struct diff_input *input, struct buffer names[2],
				struct buffer words[2])
{
	const struct args *args = input->wish.args;
	scoped(paths_free) struct paths paths = { 0 };
	size_t count = args->inputs.count;
	bool chosen, shared;

	TRY(parse_choices(input, args, words));
	chosen = words[0].size || words[1].size;
	shared = args_has(args, "split") || args_has(args, "slow") ||
		 (chosen && count && (count != 2 || args_has(args, "together")));
	if (count && (args_has(args, "before") || args_has(args, "after")))
		return error_usage(
			"'%s' belongs to neither side: repeat --before or --after for each run",
			args->inputs.items[0]);
	if (shared && !count)
		return error_usage("--split and --slow need an input to divide");
	if (!shared && count > 2)
		return error_usage(
			"for several runs a side, give two directories, or repeat --before and --after");
	if (!shared && count == 1) {
		for (int side = 0; side < 2; side++)
			buffer_format(&names[side], "%s, column %d", args->inputs.items[0],
				      side + 1);
		return diff_input_add_columns(input, args->inputs.items[0]);
	}
	if (shared)
		TRY(choose_the_rest(input, words));
	profile_wish_labels(&input->wish, &input->choices[0]);
	profile_wish_labels(&input->wish, &input->choices[1]);
	if (!shared)
		return read_named_sides(input, names, words);
	vec_for_each(path, &args->inputs)
		TRY(add_path(&paths, *path));
	return read_side(input, &paths, 0, 1, names, words);
}

/* Work that was picked by its requests is compared by the request. */
static bool is_by_request(const struct diff_input *input)
{
	for (int side = 0; side < 2; side++)
		vec_for_each(run, &input->sides[side].runs)
			if (!run->requests)
				return false;
	return input->wish.keys.count > 1;
}

/* A page gets the stacks as they were, as it has a switch for each filter. */
static struct error *compare(struct diff_input *input, struct diff_options options,
			     enum profile_form form, struct diff *diff, struct profile *pair)
{
	bool plain = form == FORM_FOLDED && !options.basis;
	struct diff_side unfiltered[2] = { 0 };
	struct error *err;

	if (!options.basis && is_by_request(input))
		options.basis = DIFF_PER_REQUEST;
	for (int side = 0; side < 2; side++) {
		vec_for_each(run, &input->sides[side].runs) {
			if (form == FORM_HTML) {
				vec_add(&unfiltered[side].runs)->requests = run->requests;
				profile_copy(&vec_last(&unfiltered[side].runs)->profile,
					     &run->profile);
			}
			profile_filter_apply(&input->wish.filter, &run->profile);
		}
	}
	err = diff_compare(input->sides, &options, diff);
	if (!err && form && !diff->stack_unit)
		err = error_new("a graph needs stacks on both sides");
	if (!err && form)
		diff_pair(form == FORM_HTML ? unfiltered : input->sides,
			  plain ? DIFF_AUTOMATIC : diff->basis, pair);
	diff_side_free(&unfiltered[0]);
	diff_side_free(&unfiltered[1]);
	return err;
}

static struct error *check(const struct diff *diff, double threshold, const char *text)
{
	const struct diff_change *change = diff_regression(diff, threshold);

	if (!diff->comparisons)
		return error_new(
			"--fail-above: there is too little data to tell whether anything got worse");
	if (!change)
		return NULL;
	return error_of(ERROR_CHECK, "%s (%s, %s) rose by %.1f%%%s, which is above %s",
			change->name, diff_family_name(change->family), change->measure,
			100 * (change->after - change->before) / change->whole,
			change->family == DIFF_STACKS ? " of the whole profile" :
			change->family == DIFF_CAUSES ? " of the request" :
							"",
			text);
}

static struct error *show_diff(struct diff_input *input, struct buffer names[2],
			       struct buffer words[2])
{
	const struct args *args = input->wish.args;
	const char *path = args_text(args, "output", "-");
	scoped(profile_input_free) struct profile_input pair = { 0 };
	scoped(report_free) struct report report = { "Comparison" };
	scoped(diff_free) struct diff diff = { 0 };
	struct diff_options options = { 0 };
	enum profile_form form;
	double threshold = 0;

	TRY(profile_output_form(args, &form));
	TRY(parse_options(args, &options));
	TRY(parse_percent(args, "fail-above", &threshold));
	TRY(read_sides(input, names, words));
	for (int side = 0; side < 2; side++)
		input->sides[side].name = buffer_string(&names[side]);
	TRY(compare(input, options, form, &diff, &pair.profile));
	diff_report(input->sides, &diff, args_number(args, "top", DEFAULT_ROWS), &report);
	table_u64(report_fact(&report, "lost", NULL, COLUMN_COUNT), input->window.lost);
	if (input->window.lost)
		report_note(&report,
			    "%" PRIu64
			    " events were lost; what they would have shown is not counted.",
			    input->window.lost);
	if (form)
		TRY(profile_output(args, &pair,
				   &(struct flame_graph){ &pair.profile,
							  args_text(args, "title", "What changed"),
							  { names[0].bytes, names[1].bytes },
							  &report,
							  &input->wish.filter }));
	if (!form || strcmp(path, "-") != 0)
		TRY(show_report(args, &report));
	return args_has(args, "fail-above") ?
		       check(&diff, threshold, args_text(args, "fail-above", "")) :
		       NULL;
}

static struct error *run_diff(const struct args *args)
{
	scoped(diff_input_free) struct diff_input input = { .families = ~0U };
	struct buffer names[2] = { 0 }, words[2] = { 0 };
	struct error *err;

	TRY(show_check(args));
	TRY(profile_wish_parse(&input.wish, args));
	input.wish.filter.merge_generated = !args_has(args, "exact-names");
	if (args_has(args, "only"))
		TRY(parse_families(args_text(args, "only", ""), &input.families));
	err = show_diff(&input, names, words);
	for (int side = 0; side < 2; side++) {
		buffer_free(&names[side]);
		buffer_free(&words[side]);
	}
	return err;
}

static const struct verb diff_verb = {
	.name = "diff",
	.section = VERB_EXPLORE,
	.rank = 10,
	.usage = "BEFORE AFTER [--folded | -o FILE.svg|.html] [--fail-above PERCENT]",
	.summary = "what changed, by how much, and whether it is noise",
	.details =
		"A side is a recording, a dump, imported stacks or spans, or a directory with one\n"
		"run in each file. One input can be divided instead, by time=FROM..TO, host, comm,\n"
		"pid, tid, cgroup, endpoint, request, group, speed=slow|normal or any label.\n"
		"\n"
		"  canopy-read diff old.canopy new.canopy -o changes.html\n"
		"  canopy-read diff runs/base runs/patched --fail-above 5%\n"
		"  canopy-read diff app.canopy --slow\n"
		"  canopy-read diff app.canopy --after-where version=2\n",
	.options = { side_options, profile_output_options, profile_options, show_options,
		     time_options, task_options, stack_options, source_options },
	.max_inputs = VERB_ANY_INPUTS,
	.run = run_diff,
};
VERB(diff_verb);

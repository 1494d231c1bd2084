// SPDX-License-Identifier: GPL-2.0-only
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/trace_events.h>

#include "probe/function_site.h"

#ifdef CONFIG_KPROBE_EVENTS
#define CHECK_EVENT "canopy_check"
#define DELETE_TRIES 3

/* Deleting takes memory too. An event that stays all the same goes with the next check. */
static void delete_check(void)
{
	unsigned int i;

	for (i = 0; i < DELETE_TRIES; i++)
		if (kprobe_event_delete(CHECK_EVENT) != -ENOMEM)
			return;
}

/* A module cannot search the kernel's symbols, so tracefs is asked, with an event left disabled. */
static int check_unique(const char *name)
{
	char *text = kzalloc(MAX_DYNEVENT_CMD_LEN, GFP_KERNEL);
	struct dynevent_cmd command;
	int err;

	if (!text)
		return -ENOMEM;
	kprobe_event_cmd_init(&command, text, MAX_DYNEVENT_CMD_LEN);
	err = kprobe_event_gen_cmd_start(&command, CHECK_EVENT, name);
	err = err ?: kprobe_event_gen_cmd_end(&command);
	if (!err || err == -EEXIST)
		delete_check();
	kfree(text);
	/* Its other reasons to refuse have been ruled out, and it gives them all as EINVAL. */
	if (err == -EINVAL || err == -EADDRNOTAVAIL)
		return -EADDRNOTAVAIL;
	return err == -ENOMEM ? err : 0;
}
#else
static int check_unique(const char *name)
{
	return 0;
}
#endif

static int check_site(const struct kprobe *probe, const char *name)
{
	char address[sizeof("0x") + 2 * sizeof(long)];
	int err;

	if (within_module((unsigned long)probe->addr, THIS_MODULE))
		return -EINVAL;
	if (IS_ENABLED(CONFIG_KPROBES_ON_FTRACE) && !(probe->flags & KPROBE_FLAG_FTRACE))
		return -ENOEXEC;
	err = check_unique(name);
	if (err != -EADDRNOTAVAIL || IS_ENABLED(CONFIG_KPROBES_ON_FTRACE))
		return err;
	/* Here only tracefs knows what is notrace. An address is unique, so that is the reason
	 * left. */
	snprintf(address, sizeof(address), "%#lx", (unsigned long)probe->addr);
	return check_unique(address) == -EADDRNOTAVAIL ? -ENOEXEC : err;
}

static int explain(const char *name, int err, struct canopy_refusal *why)
{
	switch (err) {
	case -ENOENT:
		return canopy_refuse(
			why, err,
			"cannot probe %s: the kernel has no such function (it may be inlined; for a module that is not loaded, write MODULE:FUNCTION)",
			name);
	case -EINVAL:
	case -EILSEQ:
		/* EINVAL would tell the caller that the list was malformed. */
		return canopy_refuse(
			why, -EACCES,
			"cannot probe %s: the kernel forbids probes there, or it is not a function",
			name);
	case -ENOEXEC:
		return canopy_refuse(
			why, -EACCES,
			"cannot probe %s: it is built not to be traced (notrace), as tracing may rely on it",
			name);
	case -EADDRNOTAVAIL:
		return canopy_refuse(
			why, err,
			"cannot probe %s: several functions have that name (for a module's, write MODULE:FUNCTION)",
			name);
	default:
		return canopy_refuse(why, err, "cannot probe %s: error %d", name, err);
	}
}

int canopy_function_register(struct kretprobe *probe, const char *name, struct canopy_refusal *why)
{
	int err;

	/* A return probe replaces the word on top of the stack, which there is no return address.
	 */
	if (strstr(name, ".cold"))
		return canopy_refuse(
			why, -EACCES,
			"cannot probe %s: it is a part of a function, which is jumped to and not called: probe the function itself",
			name);
	probe->kp = (struct kprobe){ .symbol_name = name, .flags = KPROBE_FLAG_DISABLED };
	err = register_kretprobe(probe);
	if (err)
		return explain(name, err, why);
	err = check_site(&probe->kp, name);
	if (!err)
		return 0;
	unregister_kretprobe(probe);
	return explain(name, err, why);
}

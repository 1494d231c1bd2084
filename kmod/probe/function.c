// SPDX-License-Identifier: GPL-2.0-only
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/slab.h>

#include "compat.h"
#include "control/breakpoint.h"
#include "control/unprobe.h"
#include "probe/values.h"
#include "table/label.h"
#include "table/modules.h"
#include "probe/function.h"
#include "probe/function_site.h"
#include "ring/record.h"

/* Calls that may be in progress at once. A function that sleeps needs many. */
#define CALLS_AT_ONCE 1024

struct function {
	struct list_head node;
	struct kretprobe probe;
	u32 id;
	bool attached;
	struct canopy_fetcher __rcu *fetchers[2]; /* at the entry, and at the return */
	bool reloaded; /* its module is not the one that was there when it was asked for */
	u64 btf_hash; /* of that module */
	atomic_long_t skipped;
	unsigned long reported;
	char name[CANOPY_FUNCTION_NAME_SIZE];
};

static LIST_HEAD(functions);
static u32 last_id;

/* NULL if the probe has been removed while the call was in progress. */
static __always_inline struct function *function_of(struct kretprobe_instance *call)
{
	struct kretprobe *probe = canopy_kretprobe_of(call);

	return probe ? container_of(probe, struct function, probe) : NULL;
}

static __always_inline void record_values(const struct function *function, bool at_return,
					  struct pt_regs *regs, u64 duration_ns)
{
	const struct canopy_fetcher *fetcher;

	preempt_disable_notrace();
	fetcher = rcu_dereference_raw(function->fetchers[at_return]);
	if (fetcher)
		canopy_fetcher_record(fetcher, regs, duration_ns);
	preempt_enable_notrace();
}

/* Any context. Nonzero leaves the return unprobed. */
static int on_entry(struct kretprobe_instance *call, struct pt_regs *regs)
{
	struct function *function = function_of(call);
	struct canopy_kprobe_entry *entry;
	struct canopy_slot slot;
	unsigned int i;
	bool trapped;

	if (!function)
		return 1;
	if (raw_cpu_read(canopy_clock_busy)) {
		atomic_long_inc(&function->skipped);
		return 1;
	}
	trapped = canopy_kprobe_enter(&function->probe.kp, regs);
	if (canopy_reserve(CANOPY_RING_BULK, sizeof(*entry), &slot)) {
		entry = canopy_body(&slot);
		entry->tid = current->pid;
		entry->function = function->id;
		entry->context = canopy_context();
		for (i = 0; i < ARRAY_SIZE(entry->args); i++)
			entry->args[i] = regs_get_kernel_argument(regs, i);
		canopy_commit(&slot, CANOPY_EVENT_kprobe_entry);
	}
	record_values(function, false, regs, 0);
	canopy_kprobe_leave(trapped);
	*(u64 *)call->data = canopy_clock_monotonic();
	return 0;
}
NOKPROBE_SYMBOL(on_entry);

static int on_return(struct kretprobe_instance *call, struct pt_regs *regs)
{
	struct function *function = function_of(call);
	u64 duration = max_t(s64, canopy_clock_monotonic() - *(u64 *)call->data, 0);

	if (!function)
		return 0;
	canopy_record(BULK, kprobe_return, kprobe_return, .tid = current->pid,
		      .function = function->id, .context = canopy_context(),
		      .result = regs_return_value(regs), .duration_ns = duration);
	record_values(function, true, regs, duration);
	return 0;
}
NOKPROBE_SYMBOL(on_return);

/* Nothing fires until the address has been checked and the name is in the table. */
static int attach(struct function *function, struct canopy_refusal *why)
{
	int err;

	function->reported = 0;
	atomic_long_set(&function->skipped, 0);
	function->probe = (struct kretprobe){
		.entry_handler = on_entry,
		.handler = on_return,
		.data_size = sizeof(u64),
		.maxactive = CALLS_AT_ONCE + 4 * num_possible_cpus(),
	};
	err = canopy_function_register(&function->probe, function->name, why);
	if (err)
		return err;
	canopy_label_set(CANOPY_IS_KPROBE, function->id, function->name);
	err = enable_kretprobe(&function->probe);
	if (err) {
		unregister_kretprobe(&function->probe);
		canopy_label_end(CANOPY_IS_KPROBE, function->id);
		return canopy_refuse(why, -EIO, "cannot probe %s: error %d", function->name, err);
	}
	function->attached = true;
	return 0;
}

static void report_missed(struct function *function)
{
	unsigned long missed = READ_ONCE(function->probe.nmissed) +
			       READ_ONCE(function->probe.kp.nmissed) +
			       atomic_long_read(&function->skipped);

	if (missed != function->reported)
		canopy_record(BULK, kprobe_missed, kprobe_missed, .function = function->id,
			      .count = missed - function->reported);
	function->reported = missed;
}

static void detach(struct function *function)
{
	if (!function->attached)
		return;
	report_missed(function);
	canopy_kretprobe_remove(&function->probe);
	canopy_label_end(CANOPY_IS_KPROBE, function->id);
	canopy_fetcher_set(&function->fetchers[0], NULL);
	canopy_fetcher_set(&function->fetchers[1], NULL);
	function->attached = false;
}

/* The length of MODULE in MODULE:FUNCTION, or 0. */
static size_t module_length(const char *name)
{
	const char *colon = strchr(name, ':');

	return colon ? colon - name : 0;
}

static int add_function(const char *name, struct canopy_refusal *why)
{
	struct function *function;
	int err;

	list_for_each_entry(function, &functions, node)
		if (!strcmp(function->name, name))
			return 0;
	function = kzalloc(sizeof(*function), GFP_KERNEL);
	if (!function)
		return canopy_refuse(why, -ENOMEM, "out of kernel memory");
	function->id = ++last_id;
	strscpy(function->name, name, sizeof(function->name));
	err = attach(function, why);
	if (err == -ENOENT && module_length(name) &&
	    !canopy_module_is_loaded(name, module_length(name)))
		err = 0;
	if (err)
		kfree(function);
	else
		list_add_tail(&function->node, &functions);
	return err;
}

int canopy_functions_add(const struct canopy_selection *selection, struct canopy_refusal *why)
{
	unsigned int i;
	int err = 0;

	for (i = 0; i < selection->function_count && !err; i++)
		err = add_function(selection->functions[i], why);
	return err;
}

void canopy_functions_tune(const struct list_head *shares)
{
	struct function *function;
	unsigned int end;

	list_for_each_entry(function, &functions, node) {
		for (end = 0; function->attached && end < ARRAY_SIZE(function->fetchers); end++) {
			const struct canopy_values *values =
				canopy_values_find(shares, function->name, end);

			/* With other types, the same offsets would give wrong values. */
			if (values && function->reloaded && values->btf_hash != function->btf_hash)
				values = NULL;
			canopy_fetcher_set(&function->fetchers[end], values);
		}
	}
}

void canopy_functions_module_came(struct module *module)
{
	struct function *function;

	list_for_each_entry(function, &functions, node) {
		size_t length = module_length(function->name);
		struct canopy_refusal why;
		int err;

		if (function->attached ||
		    (length &&
		     (strncmp(function->name, module->name, length) || module->name[length])))
			continue;
		err = attach(function, &why);
		function->reloaded = true;
		function->btf_hash = err ? 0 : canopy_module_btf_hash(module);
		/* Whoever asked may be long gone, so the log is the one place to say it. */
		if (err && (length || err != -ENOENT))
			pr_notice("%s\n", why.text);
	}
}

void canopy_functions_module_goes(struct module *module)
{
	struct function *function;

	/* A probe in the init section is gone already, and its address may be another's by now. */
	list_for_each_entry(function, &functions, node)
		if ((function->probe.kp.flags & KPROBE_FLAG_GONE) ||
		    within_module((unsigned long)function->probe.kp.addr, module))
			detach(function);
	canopy_kprobes_settle();
}

void canopy_functions_list_waiting(char *list, size_t size)
{
	struct function *function;
	size_t used = strlen(list);

	list_for_each_entry(function, &functions, node)
		if (!function->attached)
			used += scnprintf(list + used, size - used, "kprobe:%s,", function->name);
}

void canopy_functions_report_missed(void)
{
	struct function *function;

	list_for_each_entry(function, &functions, node)
		if (function->attached)
			report_missed(function);
}

void canopy_functions_keep(const struct canopy_selection *selection)
{
	struct function *function, *next;

	list_for_each_entry_safe(function, next, &functions, node) {
		if (canopy_selection_has_function(selection, function->name))
			continue;
		detach(function);
		list_del(&function->node);
		kfree(function);
	}
}

// SPDX-License-Identifier: GPL-2.0-only
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/security.h>
#include <linux/slab.h>
#include <linux/suspend.h>
#include <linux/workqueue.h>

#include "compat.h"
#include "control/capture.h"
#include "control/kconfig.h"
#include "control/kprobes.h"
#include "control/unprobe.h"
#include "probe/mark.h"
#include "probe/function.h"
#include "probe/tracepoint.h"
#include "probe/values.h"
#include "ring/record.h"
#include "ring/wipe.h"
#include "probe/sampler.h"
#include "probe/thin.h"
#include "control/sources.h"
#include "probe/stack.h"
#include "table/store.h"

#define CAPTURES 512
#define BULK_GROUPS                                                                            \
	(CANOPY_GROUP_IRQ | CANOPY_GROUP_SYSCALL | CANOPY_GROUP_OFFCPU | CANOPY_GROUP_KPROBE | \
	 CANOPY_GROUP_SOCKET | CANOPY_GROUP_TRACEPOINT)

/* Started in this order, so that a thing has its name before its first event. */
static struct canopy_source *const sources[] = {
	&canopy_canary_source,	  &canopy_space_id_source,  &canopy_cgroup_source,
	&canopy_task_source,	  &canopy_space_source,	    &canopy_cause_source,
	&canopy_sched_source,	  &canopy_throttle_source,  &canopy_offcpu_source,
	&canopy_block_source,	  &canopy_tcp_source,	    &canopy_drop_source,
	&canopy_listener_source,  &canopy_multipath_source, &canopy_socket_source,
	&canopy_irq_source,	  &canopy_vector_source,    &canopy_syscall_source,
	&canopy_log_source,	  &canopy_lock_source,	    &canopy_file_lock_source,
	&canopy_memory_source,	  &canopy_dirtier_source,   &canopy_stop_source,
	&canopy_stuck_cpu_source, &canopy_scan_source,	    &canopy_exited_source,
	&canopy_digest_source,	  &canopy_cpu_stop_source,
};

struct canopy_share canopy_standing;

static DEFINE_MUTEX(capture_lock);
static LIST_HEAD(shares); /* those with a selection */
static struct canopy_selection in_force, wanted;
static bool armed;
static struct canopy_store captures;
static struct canopy_capture_entry capture; /* describes in_force */
static bool history_in_bulk; /* the standing selection uses the bulk rings, or did until disarmed */
static bool silenced; /* kprobes are, as last found */
static u64 kprobes_worked_at; /* raw */

static void do_upkeep(struct work_struct *work);
static DECLARE_DELAYED_WORK(upkeep, do_upkeep);

bool canopy_is_armed(void)
{
	return READ_ONCE(armed);
}

bool canopy_is_locked_down(void)
{
	return security_locked_down(LOCKDOWN_PERF) || security_locked_down(LOCKDOWN_KPROBES);
}

static int start_sources(u32 groups)
{
	u64 since = canopy_clock();
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(sources); i++) {
		struct canopy_source *source = sources[i];
		int err;

		if (source->on || !(source->groups & groups))
			continue;
		source->on = true;
		err = canopy_source_attach(source);
		if (err)
			return err;
		if (source->started)
			source->started(since);
	}
	return 0;
}

static void stop_sources(u32 groups_kept)
{
	unsigned long stopping = 0;
	unsigned int i;

	for (i = ARRAY_SIZE(sources); i--;) {
		if (sources[i]->on && !(sources[i]->groups & groups_kept)) {
			if (sources[i]->stopping)
				sources[i]->stopping();
			canopy_source_detach(sources[i]);
			sources[i]->on = false;
			stopping |= BIT(i);
		}
	}
	canopy_kprobes_settle();
	if (!stopping)
		return;
	tracepoint_synchronize_unregister();
	for_each_set_bit(i, &stopping, ARRAY_SIZE(sources))
		if (sources[i]->stopped)
			sources[i]->stopped();
}

static bool needs_bulk(const struct canopy_selection *selection)
{
	return (selection->groups & BULK_GROUPS) || canopy_sampler_needs_bulk(selection);
}

/* Attaches what @selection needs and is not there yet. */
static int widen(const struct canopy_selection *selection, struct canopy_refusal *why)
{
	int err;

	if (needs_bulk(selection) && canopy_rings_add_bulk())
		return canopy_refuse(
			why, -ENOMEM,
			"no memory for the bulk rings: free some, or load with a lower bulk_kb");
	if (start_sources(selection->groups))
		return canopy_refuse(why, -ENOMEM, "out of kernel memory");
	err = canopy_functions_add(selection, why) ?: canopy_tracepoints_add(selection, why);
	return err ?: canopy_sampler_add(&selection->sampling, why);
}

/* Else a snapshot would take the events that went with the bulk rings for a quiet time. */
static void forget_bulk_events(void)
{
	u32 slot;

	for (slot = 1; slot <= captures.table->used; slot++) {
		struct canopy_capture_entry *entry = canopy_store_body(&captures, slot);
		struct canopy_capture_entry left = *entry;

		left.groups &= ~BULK_GROUPS;
		canopy_sampler_forget_bulk(&left);
		if (memcmp(&left, entry, sizeof(left)))
			canopy_store_update(&captures, entry, &left);
	}
}

/* Detaches what @selection does not need. */
static void narrow(const struct canopy_selection *selection)
{
	u32 copied = canopy_stack_set_copy(selection->stack_bytes);

	canopy_sampler_settle(&selection->sampling);
	canopy_functions_keep(selection);
	canopy_tracepoints_keep(selection);
	stop_sources(selection->groups);
	/* Freed pages are in a full dump too. */
	if (copied && !selection->stack_bytes)
		canopy_wipe_stack_copies();
}

/* Filters and values belong to each share, and are not in the union. */
static void tune_probes(void)
{
	canopy_functions_tune(&shares);
	canopy_tracepoints_tune(&shares);
}

static void release_bulk(void)
{
	if (canopy_standing.selection && canopy_standing.selection->groups)
		history_in_bulk = needs_bulk(canopy_standing.selection);
	if (!history_in_bulk && !needs_bulk(&in_force) && canopy_rings_free_bulk())
		forget_bulk_events();
}

static void report_misses(bool all)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(sources); i++)
		canopy_source_report_missed(sources[i], all);
	canopy_functions_report_missed();
	canopy_marks_report_refused();
	canopy_thin_report();
}

static void update_capture(void)
{
	void *entry = canopy_store_find(&captures, 0);
	u64 before = capture.sample_cpu_ns;

	canopy_sampler_tally(&capture);
	if (entry && capture.sample_cpu_ns != before)
		canopy_store_update(&captures, entry, &capture);
}

/* @since is raw, and not before the birth of the entry that is alive. */
static void begin_capture(u64 since)
{
	void *old = canopy_store_find(&captures, 0);
	unsigned int i;

	update_capture();
	capture = (struct canopy_capture_entry){
		.serial = capture.serial + 1,
		.groups = in_force.groups,
		.stack_bytes = in_force.stack_bytes,
		.silenced = silenced,
		.lacks = CANOPY_KERNEL_LACKS,
	};
	kprobes_worked_at = since;
	canopy_sampler_describe(&in_force, &capture);
	for (i = 0; i < ARRAY_SIZE(sources); i++)
		if ((sources[i]->groups & in_force.groups) && sources[i] != &canopy_canary_source)
			canopy_source_list_missing(sources[i], silenced, capture.missing,
						   sizeof(capture.missing));

	if (in_force.groups)
		canopy_store_add(&captures, 0, &capture, since, 0);
	else if (old)
		canopy_store_end(&captures, old, since);
}

/* What was mapped meanwhile is unknown, so the tables are made afresh, as by arming. */
static void restart_sources(void)
{
	void *entry = canopy_store_find(&captures, 0);

	update_capture();
	if (entry)
		canopy_store_end(&captures, entry, canopy_clock());
	stop_sources(0);
	/* After a failure, the next upkeep tries again. */
	silenced = start_sources(in_force.groups);
	begin_capture(canopy_clock());
}

static void check_kprobes(void)
{
	u64 now = canopy_clock();
	bool were_off = canopy_kprobes_were_switched_off();
	bool are_off = canopy_kprobes_are_silenced();

	if (!in_force.groups)
		return;
	if (!silenced && (are_off || were_off)) {
		silenced = true;
		report_misses(true);
		begin_capture(kprobes_worked_at + 1);
	}
	if (!are_off && silenced)
		restart_sources();
	else if (!are_off)
		kprobes_worked_at = now;
}

/* A party that reads the history, and keeps its own samples in the bulk rings, is shown those. */
static int merge_shares(struct canopy_refusal *why)
{
	struct canopy_share *share;
	bool samples_in_bulk = false;
	int err = 0;

	memset(&wanted, 0, sizeof(wanted));
	list_for_each_entry(share, &shares, node) {
		const struct canopy_selection *selection = share->selection;

		err = err ?: canopy_selection_merge(&wanted, selection, why);
		err = err ?: canopy_values_check(&shares, selection, why);
		samples_in_bulk |= selection->role == CANOPY_ROLE_HISTORY &&
				   selection->sampling.hz && !selection->sampling.history_hz;
	}
	if (samples_in_bulk)
		wanted.sampling.history_hz = 0;
	return err;
}

/*
 * The capture table changes between the attaching and the detaching, so that
 * it never claims a group at a time when only some of its hooks were on.
 */
static int apply(bool may_widen, struct canopy_refusal *why)
{
	int err = merge_shares(why);

	check_kprobes();
	/* Even for the same events, as a share brings its own filters and values. */
	if (may_widen && canopy_is_locked_down())
		return canopy_refuse(why, -EPERM, "the kernel is locked down for confidentiality");
	if (err || !memcmp(&wanted, &in_force, sizeof(wanted)))
		return err;

	if (!in_force.groups)
		canopy_clock_steer(true);
	if (may_widen)
		err = widen(&wanted, why);
	if (!err) {
		if (!in_force.groups)
			silenced = canopy_kprobes_are_silenced();
		in_force = wanted;
		report_misses(false);
		WRITE_ONCE(armed, in_force.groups);
		silenced &= armed;
		begin_capture(canopy_clock());
	}
	narrow(&in_force);
	if (in_force.groups)
		queue_delayed_work(canopy_unbound_wq, &upkeep, HZ);
	return err;
}

static void settle_thinning(void)
{
	struct canopy_share *share;
	u32 captured = 0;

	list_for_each_entry(share, &shares, node)
		if (share->selection->role == CANOPY_ROLE_CAPTURE)
			captured |= share->selection->groups;
	canopy_thin_set(captured);
	/* Now, or the counts would fall into the capture's window. */
	canopy_thin_report();
}

static struct canopy_selection *swap_selection(struct canopy_share *share,
					       struct canopy_selection *selection)
{
	if (share->selection)
		list_del(&share->node);
	if (selection)
		list_add_tail(&share->node, &shares);
	swap(share->selection, selection);
	return selection;
}

int canopy_share_set(struct canopy_share *share, struct canopy_selection *selection,
		     struct canopy_refusal *why)
{
	struct canopy_selection *spare;
	int err;

	mutex_lock(&capture_lock);
	spare = swap_selection(share, selection);
	err = apply(selection && selection->groups, why);
	if (err)
		spare = swap_selection(share, spare);
	tune_probes();
	release_bulk();
	settle_thinning();
	mutex_unlock(&capture_lock);
	kvfree(spare);
	return err;
}

void canopy_capture_status(struct canopy_status *status)
{
	static const struct canopy_selection nothing;

	mutex_lock(&capture_lock);
	check_kprobes();
	report_misses(false);
	update_capture();
	canopy_functions_list_waiting(status->waiting, sizeof(status->waiting));
	canopy_tracepoints_list_waiting(&in_force, status->waiting, sizeof(status->waiting));
	if (*status->waiting)
		status->waiting[strlen(status->waiting) - 1] = '\0';
	status->capture = capture;
	canopy_selection_format(&in_force, status->events, sizeof(status->events));
	canopy_selection_format(canopy_standing.selection ?: &nothing, status->standing,
				sizeof(status->standing));
	mutex_unlock(&capture_lock);
}

static void do_upkeep(struct work_struct *work)
{
	unsigned int i;

	/* Arming takes a while, and a worker that waited for it would be a stall of our own. */
	if (!mutex_trylock(&capture_lock)) {
		queue_delayed_work(canopy_unbound_wq, &upkeep, HZ / 20);
		return;
	}
	for (i = 0; i < ARRAY_SIZE(sources); i++)
		if (sources[i]->on && sources[i]->upkeep)
			sources[i]->upkeep();
	if (in_force.groups) {
		canopy_clock_steer(false);
		update_capture();
		canopy_sampler_settle(&in_force.sampling);
		canopy_tracepoints_upkeep();
		check_kprobes();
		report_misses(false);
		queue_delayed_work(canopy_unbound_wq, &upkeep, HZ);
	}
	mutex_unlock(&capture_lock);
}

void canopy_capture_poke(void)
{
	mod_delayed_work(canopy_unbound_wq, &upkeep, 0);
}

/* The cycle counter runs on through a sleep, or starts again; the monotonic clock does neither. */
static int on_power(struct notifier_block *block, unsigned long event, void *unused)
{
	if (event == PM_SUSPEND_PREPARE || event == PM_HIBERNATION_PREPARE) {
		mutex_lock(&capture_lock);
		canopy_clock_fall_back();
		mutex_unlock(&capture_lock);
	}
	return NOTIFY_DONE;
}

static struct notifier_block power_notifier = { .notifier_call = on_power };

static int on_module_coming(struct notifier_block *block, unsigned long state, void *module)
{
	if (state != MODULE_STATE_COMING)
		return NOTIFY_DONE;
	mutex_lock(&capture_lock);
	canopy_functions_module_came(module);
	canopy_tracepoints_module_came(module, &in_force);
	tune_probes();
	mutex_unlock(&capture_lock);
	return NOTIFY_OK;
}

static int on_module_going(struct notifier_block *block, unsigned long state, void *module)
{
	if (state != MODULE_STATE_GOING)
		return NOTIFY_DONE;
	mutex_lock(&capture_lock);
	canopy_functions_module_goes(module);
	canopy_tracepoints_module_goes(module);
	mutex_unlock(&capture_lock);
	return NOTIFY_OK;
}

/* Attach after the kernel's own tracing has taken the module in, and detach before it lets go. */
static struct notifier_block coming_notifier = { .notifier_call = on_module_coming,
						 .priority = -10 };
static struct notifier_block going_notifier = { .notifier_call = on_module_going, .priority = 10 };

int canopy_capture_init(void)
{
	int err = canopy_store_init(&captures, capture, CAPTURES, 0);
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(sources) && !err; i++)
		if (sources[i]->init)
			err = sources[i]->init();
	if (err)
		return err;
	/* These fail only for a notifier that is registered already. */
	register_pm_notifier(&power_notifier);
	register_module_notifier(&going_notifier);
	register_module_notifier(&coming_notifier);
	return 0;
}

/* No share is left, and nothing pokes any more. */
void canopy_capture_exit(void)
{
	unregister_module_notifier(&coming_notifier);
	unregister_module_notifier(&going_notifier);
	unregister_pm_notifier(&power_notifier);
	cancel_delayed_work_sync(&upkeep);
}

// SPDX-License-Identifier: GPL-2.0-only
/*
 * Writes a digest of the module's tables to the kernel log, for hosts that keep
 * only their console. kdump takes over before any of this runs.
 *
 * pstore keeps the end of the log, and the oops must stay in it. So a panic
 * notifier prints as many lines as leave it there, and the rest follow from a
 * dumper that runs after pstore's.
 */
#include <linux/kdebug.h>
#include <linux/kmsg_dump.h>
#include <linux/sched/clock.h>
#include <linux/utsname.h>
#include <linux/vmalloc.h>
#include <canopy/digest.h>
#include <canopy/messages.h>

#include "compat.h"

#include <trace/events/sched.h>

#include "control/kconfig.h"
#include "control/sources.h"
#include "digest/digest.h"
#include "digest/text.h"
#include "table/message.h"

#define PSTORE_BYTES 10240
/* For pstore's own heading, and for what later notifiers print. */
#define PSTORE_SPARE 384
/* A line's level, time and caller, its number and its check. */
#define LINE_OVERHEAD 56
/* An oops has several lines that could each be its first. */
#define OPENING_LINES 8
#define HANG_INTERVAL (300 * HZ)

static bool wanted = true;
module_param_named(digest, wanted, bool, 0644);
MODULE_PARM_DESC(digest, "write a digest to the kernel log at a panic or a hung task (default Y)");

struct printout {
	struct digest digest;
	unsigned int lines; /* printed so far */
	size_t at;
};

/* A panic may break into the digest of a hang, so each has its own memory. */
static struct printout *of_hang, *of_panic;
static char *log_end;
static unsigned long panicked;
static int composing_cpu = -1;

static void write_heading(struct digest *digest, const char *why)
{
	const struct new_utsname *name = &init_uts_ns.name;
	const struct canopy_capture_entry *capture;
	u64 us = local_clock() / NSEC_PER_USEC;
	u32 i;

	digest_add(digest, "digest %s at=%llu.%06llus cpu=%u", digest->panic ? "panic" : "hang",
		   us / USEC_PER_SEC, us % USEC_PER_SEC, raw_smp_processor_id());
	digest_word(digest, " host=", name->nodename, sizeof(name->nodename));
	digest_word(digest, " kernel=", name->release, sizeof(name->release));
	if (!IS_ENABLED(CONFIG_X86))
		digest_word(digest, " machine=", name->machine, sizeof(name->machine));
	digest_add(digest, " unix=%llu", ktime_get_real_fast_ns() / NSEC_PER_SEC);
	digest_for_each(capture, capture, i)
		if (!canopy_entry_of(capture)->died)
			digest_add(digest, " groups=%#x", capture->groups);
	if (CANOPY_KERNEL_LACKS)
		digest_add(digest, " lacks=%#x", CANOPY_KERNEL_LACKS);
	if (why)
		digest_text(digest, why, SZ_128);
	digest_end(digest);
}

static void compose(struct printout *printout, const char *why)
{
	static const struct {
		void (*write)(struct digest *digest);
		size_t size;
	} parts[] = {
		{ digest_deadlocks, 3 * SZ_1K }, { digest_first_sign, SZ_1K },
		{ digest_test, SZ_512 },	 { digest_stuck_cpus, SZ_1K },
		{ digest_blocked, SZ_4K },	 { digest_io, SZ_1K },
		{ digest_stalls, 3 * SZ_512 },	 { digest_marks, SZ_512 },
		{ digest_cpus, 3 * SZ_1K },	 { digest_queues, SZ_2K },
	};
	struct digest *digest = &printout->digest;
	unsigned int i;

	printout->lines = printout->at = digest->lines = digest->size = digest->at = 0;
	digest->now = canopy_clock();
	digest_part(digest, SZ_1K);
	write_heading(digest, why);
	digest_find_tasks(digest);
	for (i = 0; i < ARRAY_SIZE(parts); i++) {
		digest_part(digest, parts[i].size);
		parts[i].write(digest);
	}
}

/* Goes on from the last call, with as many lines as take at most @room in the log. */
static void print(struct printout *printout, size_t room)
{
	const struct digest *digest = &printout->digest;

	while (printout->lines < digest->lines) {
		const char *line = digest->text + printout->at;
		size_t size = strlen(line);

		if (size + LINE_OVERHEAD > room)
			return;
		room -= size + LINE_OVERHEAD;
		printout->at += size + 1;
		printout->lines++;
		printk("%s" CANOPY_DIGEST_PREFIX "%u/%u: %s" CANOPY_DIGEST_CHECK "%04x\n",
		       digest->panic ? KERN_EMERG : KERN_ERR, printout->lines, digest->lines, line,
		       canopy_digest_check(printout->lines, line, size));
	}
}

/* Past its "<4>", "[   12.345678]" and "[   T12]". */
static const char *message_in(const char *line, const char *end)
{
	const char *at = strnchr(line, end - line, '>');

	at = at ? at + 1 : line;
	while (at < end && *at == '[' && strnchr(at, end - at, ']'))
		at = strnchr(at, end - at, ']') + 1;
	return at + (at < end && *at == ' ');
}

/* Reads what pstore would keep now, and gives the bytes that come before the last fault. */
static size_t room_in_pstore(void)
{
	canopy_log_iter_t iter = { CANOPY_LOG_ITER_FIELDS };
	const char *line, *end, *fault = NULL;
	unsigned int lines_since = 0;
	size_t size = 0;

	kmsg_dump_rewind(&iter);
	kmsg_dump_get_buffer(&iter, true, log_end, PSTORE_BYTES - PSTORE_SPARE, &size);
	for (line = log_end; (end = memchr(line, '\n', log_end + size - line)); line = end + 1) {
		const char *text = message_in(line, end);
		size_t length = end - text;

		lines_since++;
		if ((canopy_message_opens_report(canopy_message_kind(text, length)) ||
		     canopy_message_has(text, length, 0, CANOPY_MESSAGE_CUT_HERE)) &&
		    !canopy_message_is_sequel(text, length) &&
		    (!fault || lines_since > OPENING_LINES)) {
			fault = line;
			lines_since = 0;
		}
	}
	return fault ? PSTORE_BYTES - PSTORE_SPARE - (log_end + size - fault) : 0;
}

/* Any context. The other CPUs have been stopped, wherever they were. */
static int on_panic(struct notifier_block *block, unsigned long unused, void *why)
{
	if (!READ_ONCE(wanted) || test_and_set_bit(0, &panicked))
		return NOTIFY_DONE;
	WRITE_ONCE(composing_cpu, raw_smp_processor_id());
	compose(of_panic, why);
	print(of_panic, room_in_pstore());
	WRITE_ONCE(composing_cpu, -1);
	return NOTIFY_DONE;
}

/*
 * The digest follows pointers in a kernel that has failed. An oops would end only the task, and
 * the panic with it, so that the host neither rebooted nor ran. The panic is begun again instead.
 */
static int on_die(struct notifier_block *block, unsigned long why, void *data)
{
	if (why == DIE_OOPS && READ_ONCE(composing_cpu) == raw_smp_processor_id()) {
		WRITE_ONCE(composing_cpu, -1);
		panic("Fatal exception in Canopy's digest");
	}
	return NOTIFY_DONE;
}

static void on_dump(struct kmsg_dumper *dumper, PROTO_KMSG_DUMP);

/* Early, as some notifiers hand the machine over to its hypervisor. */
static struct notifier_block panic_notifier = { .notifier_call = on_panic, .priority = INT_MAX };
static struct notifier_block die_notifier = { .notifier_call = on_die };
static struct kmsg_dumper last_dumper = { .dump = on_dump, .max_reason = KMSG_DUMP_PANIC };
static const struct list_head *dumpers; /* the head of their list */

static bool is_last_dumper(void)
{
	return READ_ONCE(last_dumper.list.next) == dumpers;
}

static void on_dump(struct kmsg_dumper *dumper, PROTO_KMSG_DUMP)
{
	if (is_last_dumper())
		print(of_panic, SIZE_MAX);
}

/* Dumpers run in the order in which they came. */
static void become_last_dumper(void)
{
	if (dumpers && is_last_dumper())
		return;
	if (dumpers)
		kmsg_dump_unregister(&last_dumper);
	kmsg_dump_register(&last_dumper);
	dumpers = dumpers ?: READ_ONCE(last_dumper.list.next);
}

/* kernel.hung_task_warnings silences the detector after some reports, and so this too. */
static void tell_of_hang(struct work_struct *work)
{
	static unsigned long next;
	static u64 reports_seen;
	u64 reports = canopy_messages_count(CANOPY_MESSAGE_HUNG_TASK);

	if (!READ_ONCE(wanted) || (READ_ONCE(canopy_log_source.on) && reports == reports_seen))
		return;
	reports_seen = reports;
	if (next && time_before(jiffies, next))
		return;
	next = (jiffies + HANG_INTERVAL) ?: 1;
	compose(of_hang, NULL);
	print(of_hang, SIZE_MAX);
}

static DECLARE_DELAYED_WORK(hang_work, tell_of_hang);

#ifdef CONFIG_DETECT_HUNG_TASK
/* The detector has preemption off, and its own reports still to print. */
static void on_hang(void *unused, struct task_struct *task)
{
	queue_delayed_work(canopy_unbound_wq, &hang_work, HZ);
}
#endif

static struct canopy_hook hooks[] = {
#ifdef CONFIG_DETECT_HUNG_TASK
	TRACE_HOOK(sched_process_hang, on_hang),
#endif
};

static void started(u64 since)
{
	register_die_notifier(&die_notifier);
	become_last_dumper();
	atomic_notifier_chain_register(&panic_notifier_list, &panic_notifier);
}

static void stopped(void)
{
	cancel_delayed_work_sync(&hang_work);
	atomic_notifier_chain_unregister(&panic_notifier_list, &panic_notifier);
	kmsg_dump_unregister(&last_dumper);
	dumpers = NULL;
	unregister_die_notifier(&die_notifier);
}

static struct printout *new_printout(bool panic)
{
	struct printout *printout = vzalloc(sizeof(*printout) + digest_tasks_size());

	if (printout) {
		printout->digest.panic = panic;
		printout->digest.tasks = (void *)(printout + 1);
	}
	return printout;
}

static int init(void)
{
	of_hang = new_printout(false);
	of_panic = new_printout(true);
	log_end = vmalloc(PSTORE_BYTES);
	return of_hang && of_panic && log_end ? 0 : -ENOMEM;
}

void canopy_digest_exit(void)
{
	vfree(of_hang);
	vfree(of_panic);
	vfree(log_end);
}

struct canopy_source canopy_digest_source = {
	SOURCE(CANOPY_GROUP_MARK, hooks), .init = init,	      .started = started,
	.upkeep = become_last_dumper,	  .stopped = stopped,
};

// SPDX-License-Identifier: GPL-2.0-or-later
#include "model/wait.h"

#include <fnmatch.h>

/* A program's lock function is looked for this near to its sleep. */
#define LOCK_FRAMES 6

static const struct wait_kind reasons[CANOPY_WAIT_END] = {
	[CANOPY_WAIT_MUTEX] = { CAUSE_LOCK, "a kernel mutex", "mutex", via_kernel_lock },
	[CANOPY_WAIT_RWSEM] = { CAUSE_LOCK, "an rwsem", "rwsem", via_kernel_lock },
	[CANOPY_WAIT_INODE_LOCK] = { CAUSE_LOCK, "an inode's lock", "rwsem", via_kernel_lock },
	[CANOPY_WAIT_MMAP_LOCK] = { CAUSE_LOCK, "its mmap lock", "rwsem", via_kernel_lock },
	[CANOPY_WAIT_RT_MUTEX] = { CAUSE_LOCK, "an rt-mutex", "rt-mutex", via_kernel_lock },
	[CANOPY_WAIT_SEMAPHORE] = { CAUSE_LOCK, "a semaphore", "semaphore", via_kernel_lock },
	[CANOPY_WAIT_PERCPU_READ] = { CAUSE_LOCK, "a per-CPU rwsem", "rwsem", via_kernel_lock },
	[CANOPY_WAIT_PERCPU_WRITE] = { CAUSE_LOCK, "a per-CPU rwsem", "rwsem", via_kernel_lock },
	[CANOPY_WAIT_FILE_LOCK] = { CAUSE_LOCK, "a file lock", "lock", via_file_lock,
				    .retried = true },
	[CANOPY_WAIT_POLLED_LOCK] = { CAUSE_LOCK, "a file lock that it polls", "lock",
				      via_file_lock, .retried = true },
	[CANOPY_WAIT_FUTEX] = { CAUSE_LOCK, "a mutex", "mutex", via_futex },
	[CANOPY_WAIT_RECLAIM] = { CAUSE_MEMORY, "reclaim", "reclaim" },
	[CANOPY_WAIT_HOST_RECLAIM] = { CAUSE_MEMORY, "reclaim", "reclaim for the whole host" },
	[CANOPY_WAIT_MEMORY_HIGH] = { CAUSE_MEMORY, "memory.high", "held by memory.high" },
	[CANOPY_WAIT_COMPACTION] = { CAUSE_MEMORY, "compaction", "compaction" },
	[CANOPY_WAIT_REFAULT] = { CAUSE_MEMORY, "refault", "refaults" },
	[CANOPY_WAIT_SWAP_IN] = { CAUSE_MEMORY, "swap-in", "swap-in" },
	[CANOPY_WAIT_DIRTY_PAGES] = { CAUSE_DIRTY_PAGES, NULL, "dirty pages" },
	[CANOPY_WAIT_IO_MAX] = { CAUSE_IO_LIMIT, NULL, "io.max" },
	[CANOPY_WAIT_SIGNAL] = { CAUSE_STOPPED, "signal", "with a signal" },
	[CANOPY_WAIT_TRACER] = { CAUSE_STOPPED, "tracer", "under a tracer" },
	[CANOPY_WAIT_FREEZER] = { CAUSE_STOPPED, "cgroup freezer", "in the cgroup freezer" },
	[CANOPY_WAIT_FROZEN_FS] = { CAUSE_STOPPED, "frozen file system",
				    "at a frozen file system" },
	[CANOPY_WAIT_CPU] = { CAUSE_RUNNABLE, NULL, "the real-time task" },
	[CANOPY_WAIT_CPU_QUOTA] = { CAUSE_THROTTLED, NULL, "cpu.max" },
	[CANOPY_WAIT_IRQS_OFF] = { CAUSE_IRQS_OFF, NULL, "interrupts" },
	[CANOPY_WAIT_PREEMPT_OFF] = { CAUSE_IRQS_OFF, NULL, "preemption" },
	[CANOPY_WAIT_STEAL] = { CAUSE_STEAL, NULL, "steal" },
	[CANOPY_WAIT_CONNECT] = { CAUSE_PEER, "connect", "a peer to answer its connect()" },
	[CANOPY_WAIT_LISTEN_QUEUE] = { CAUSE_LISTEN_QUEUE, NULL, "accept queue" },
};

const struct wait_kind wait_polled_lock = { CAUSE_LOCK, "a lock that it polls", "lock", via_poll,
					    .retried = true };
const struct wait_kind wait_interpreter_lock = { CAUSE_LOCK, "the interpreter's global lock",
						 "lock", via_futex, .retried = true };

/* Each list of names has a space before and after every one. */
static const struct {
	const char *via;
	const char *names;
} calls[] = {
	{ via_futex, " futex futex_time64 futex_waitv futex_wait " },
	{ via_pipe, " read readv write writev splice tee vmsplice sendfile sendfile64 " },
	{ via_socket, " recvfrom recvmsg recvmmsg sendto sendmsg sendmmsg accept accept4 connect "
		      "socketcall " },
	{ via_poll, " poll ppoll ppoll_time64 select _newselect pselect6 pselect6_time64 "
		    "epoll_wait epoll_pwait epoll_pwait2 " },
	{ via_child, " wait4 waitid waitpid vfork clone clone3 " },
	{ via_file_lock, " flock fcntl fcntl64 " },
	{ via_signal, " pause rt_sigsuspend rt_sigtimedwait nanosleep clock_nanosleep " },
	{ "ipc", " semop semtimedop msgrcv msgsnd mq_timedreceive mq_timedsend ipc " },
	{ via_io, " io_getevents io_pgetevents io_uring_enter " },
};

#define REASON(name) (&reasons[CANOPY_WAIT_##name])
#define KIND(...) (&(const struct wait_kind){ __VA_ARGS__ })

/* Shell patterns for kernel functions. */
static const struct {
	const char *pattern;
	const struct wait_kind *kind;
} sites[] = {
	{ "*mem_cgroup_handle_over_high*", REASON(MEMORY_HIGH) },
	{ "try_to_free_mem_cgroup_pages", REASON(RECLAIM) },
	{ "try_to_free_pages", REASON(HOST_RECLAIM) },
	{ "try_to_compact_pages", REASON(COMPACTION) },
	{ "swapin_readahead", REASON(SWAP_IN) },
	{ "balance_dirty_pages*", REASON(DIRTY_PAGES) },
	{ "*iolatency_throttle*", KIND(CAUSE_IO_LIMIT, NULL, "io.latency", .ends_with_io = true) },
	{ "ioc_rqos_throttle", KIND(CAUSE_IO_LIMIT, NULL, "io.cost") },
	{ "blkcg_maybe_throttle_*", KIND(CAUSE_IO_LIMIT, NULL, "io.latency or io.cost") },
	{ "do_freezer_trap", REASON(FREEZER) },
	{ "__refrigerator", REASON(FREEZER) },

	{ "__mutex_lock*", REASON(MUTEX) },
	{ "rwsem_down_*", REASON(RWSEM) },
	{ "rt_mutex_slowlock*", REASON(RT_MUTEX) },
	{ "__down_common", REASON(SEMAPHORE) },
	{ "percpu_rwsem_wait", REASON(PERCPU_READ) },
	{ "*locks_lock_inode_wait", REASON(FILE_LOCK) },
	{ "do_lock_file_wait", REASON(FILE_LOCK) },

	{ "request_wait_answer", KIND(CAUSE_PEER, "FUSE", "a FUSE server") },
	{ "rpc_wait_bit_killable", KIND(CAUSE_PEER, "NFS", "an NFS server") },
	{ "p9_client_*rpc", KIND(CAUSE_PEER, "9P", "a 9P server") },

	{ "blk_mq_get_tag", KIND(CAUSE_DISK_QUEUE) },
	{ "wbt_wait", KIND(CAUSE_DISK_QUEUE) },
	{ "jbd2_*", KIND(CAUSE_DISK_DEVICE, .via = via_journal) },
	{ "wait_transaction_locked", KIND(CAUSE_DISK_DEVICE, .via = via_journal) },
	{ "xlog_*", KIND(CAUSE_DISK_DEVICE, .via = via_journal) },
	{ "btrfs_commit_transaction", KIND(CAUSE_DISK_DEVICE, .via = via_journal) },
	{ "btrfs_sync_log", KIND(CAUSE_DISK_DEVICE, .via = via_journal) },
	{ "wait_current_trans", KIND(CAUSE_DISK_DEVICE, .via = via_journal) },
	{ "btrfs_*ordered_*", KIND(CAUSE_DISK_DEVICE) },
	{ "wb_wait_for_completion", KIND(CAUSE_DISK_DEVICE) },
	{ "submit_bio_wait", KIND(CAUSE_DISK_DEVICE) },
	{ "xfs_buf_iowait", KIND(CAUSE_DISK_DEVICE) },
};

/* They are on the way to every wait, in every busy loop, or the first to come after one. */
static const char *const plumbing[] = {
	"schedule",    "entry_SYSCALL",	   "do_syscall_64",    "x64_sys_call",	   "el0t_64_sync",
	"el0_svc",     "invoke_syscall",   "arch_counter_",    "arch_timer_read",  "__traceiter_",
	"__switch_to", "_raw_spin_unlock", "delay_tsc",	       "delay_halt",	   "__const_udelay",
	"__delay",     "__udelay",	   "read_tsc",	       "ktime_get",	   "irqentry_exit",
	"asm_sysvec_", "preempt_count_",   "smp_processor_id", "check_preemption",
};

/* The only per-CPU rwsems that these take themselves are those that freeze a file system. */
static const char *const fs_writers[] = {
	"mnt_want_write*",   "*sb_start_*",    "vfs_*write*",	   "vfs_fallocate*",
	"do_*ftruncate*",    "do_sendfile",    "do_splice",	   "aio_write",
	"io_write",	     "*_page_mkwrite", "ext4_evict_inode", "xfs_trans_alloc",
	"start_transaction",
};

static const char *const pollers[] = {
	"lock",	   "lock_*",	 "*_lock",	 "*_lock_*",
	"*::lock", "*[a-z]Lock", "*spin_delay*", "*Busy[CH]*",
};

static const char *const mutexes[] = { "*lll_lock_wait*", "*pthread_mutex_*lock*",
				       "*Mutex::lock*" };
static const char *const interpreters[] = { "take_gil" };

const char *via_of_call(const char *name)
{
	autofree char *word = xformat(" %s ", name);

	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		if (strstr(calls[i].names, word))
			return calls[i].via;
	return NULL;
}

const struct wait_kind *wait_kind_of_reason(u32 reason)
{
	return reason < CANOPY_WAIT_END && reasons[reason].phrase ? &reasons[reason] : NULL;
}

bool wait_kind_is_imposed(const struct wait_kind *kind)
{
	switch (kind ? kind->cause : CAUSE_UNKNOWN) {
	case CAUSE_MEMORY:
	case CAUSE_DIRTY_PAGES:
	case CAUSE_IO_LIMIT:
	case CAUSE_STOPPED:
	case CAUSE_THROTTLED:
	case CAUSE_IRQS_OFF:
	case CAUSE_STEAL:
	case CAUSE_LISTEN_QUEUE:
		return true;
	default:
		return false;
	}
}

bool frame_is_plumbing(const char *frame)
{
	for (size_t i = 0; i < ARRAY_SIZE(plumbing); i++)
		if (strstr(frame, plumbing[i]))
			return true;
	return false;
}

static const struct wait_kind *kind_of_frame(const char *frame)
{
	/* The compiler names its copies of a function "name.isra.0". */
	autofree char *name = xstrndup(frame, strcspn(frame, "."));

	for (size_t i = 0; i < ARRAY_SIZE(sites); i++)
		if (!fnmatch(sites[i].pattern, name, 0))
			return sites[i].kind;
	return NULL;
}

static bool is_one_of(const char *frame, const char *const *patterns, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!fnmatch(patterns[i], frame, 0))
			return true;
	return false;
}

static bool waits_for_thaw(const struct segment_stack *stack)
{
	for (u32 depth = 1; depth < stack->kernel_depth; depth++)
		if (strstr(stack->frames[depth - 1], "percpu_down_read") &&
		    is_one_of(stack->frames[depth], fs_writers, ARRAY_SIZE(fs_writers)))
			return true;
	return false;
}

static bool is_called_by(const struct segment_stack *stack, const char *const *patterns,
			 size_t count)
{
	u32 end = min_of(stack->depth, stack->kernel_depth + LOCK_FRAMES);

	for (u32 depth = stack->kernel_depth; depth < end; depth++)
		if (is_one_of(stack->frames[depth], patterns, count))
			return true;
	return false;
}

/* The innermost frame decides, but a lock or a disk within reclaim is still want of memory. */
struct wait_site wait_site_of(const struct segment_stack *stack)
{
	struct wait_site site = { 0 };
	bool in_fault = false;

	if (!stack)
		return site;
	site.polls_lock = is_called_by(stack, pollers, ARRAY_SIZE(pollers));
	if (is_called_by(stack, interpreters, ARRAY_SIZE(interpreters)))
		site.own_lock = &wait_interpreter_lock;
	else if (is_called_by(stack, mutexes, ARRAY_SIZE(mutexes)))
		site.own_lock = REASON(FUTEX);
	for (u32 depth = 0; depth < stack->kernel_depth; depth++) {
		const char *frame = stack->frames[depth];
		const struct wait_kind *kind = kind_of_frame(frame);

		/* A request that waits for its buffer's page does not wait for its server. */
		in_fault |= !strcmp(frame, "handle_mm_fault");
		if (in_fault && kind && kind->cause == CAUSE_PEER)
			continue;
		if (!site.function && !frame_is_plumbing(frame))
			site.function = frame;
		if (!site.kind || wait_kind_is_imposed(kind))
			site.kind = kind;
	}
	if (waits_for_thaw(stack))
		site.kind = REASON(FROZEN_FS);
	return site;
}

const struct wait_kind *wait_kind_refined(const struct wait_kind *kind,
					  const struct wait_kind *by_stack)
{
	return kind == REASON(PERCPU_READ) && by_stack == REASON(FROZEN_FS) ? by_stack : kind;
}

const char *wait_format(const struct wait_namer *namer, const char *format, ...)
{
	autofree char *text = NULL;
	va_list args;

	va_start(args, format);
	text = xvformat(format, args);
	va_end(args);
	return intern_text(namer->kept, text);
}

const char *wait_cgroup_name(const struct wait_namer *namer, u64 cgroup)
{
	scoped(buffer_free) struct buffer name = { 0 };

	if (!cgroup)
		return NULL;
	names_add_cgroup(&name, namer->names, cgroup);
	return intern_text(namer->kept, buffer_string(&name));
}

const char *wait_device_name(const struct wait_namer *namer, u32 device, u64 ns)
{
	scoped(buffer_free) struct buffer name = { 0 };

	if (!device)
		return NULL;
	names_add_device(&name, namer->names, device, ns);
	return intern_text(namer->kept, buffer_string(&name));
}

const char *wait_lock_name(const struct wait_namer *namer, const struct wait_facts *facts)
{
	if (!facts->lock_name || !*facts->lock_name)
		return facts->kind->detail;
	return wait_format(namer, "the %s %s", facts->kind->phrase, facts->lock_name);
}

void wait_guess_cgroup(const struct wait_namer *namer, struct wait_facts *facts, u32 tid)
{
	const struct canopy_task_entry *task = names_last_task(namer->names, tid, facts->ns);

	if (facts->kind->cause == CAUSE_IO_LIMIT && !facts->cgroup && task && !task->kernel)
		facts->cgroup = task->cgroup;
}

static const char *holder_phrase(const struct wait_namer *namer, const struct wait_facts *facts)
{
	if (facts->holder_status == CANOPY_HOLDER_GONE)
		return wait_format(namer, "which %s still held when it exited",
				   facts->holder ?: "a task");
	if (facts->holder)
		return wait_format(namer, "held by %s", facts->holder);
	return facts->holder_status == CANOPY_HOLDER_READERS ? "held by readers" :
							       "whose holder is unknown";
}

struct segment wait_segment(const struct wait_namer *namer, const struct wait_facts *facts)
{
	struct segment segment = {
		.cause = facts->kind->cause,
		.inferred = facts->holder && facts->holder_status == CANOPY_HOLDER_INFERRED,
		.culprit = facts->holder,
		.detail = facts->kind->detail,
		.phrase = facts->kind->phrase,
		.cgroup = wait_cgroup_name(namer, facts->cgroup),
	};

	switch (segment.cause) {
	case CAUSE_LOCK:
		segment.detail = segment.lock = wait_lock_name(namer, facts);
		segment.phrase = holder_phrase(namer, facts);
		break;
	case CAUSE_MEMORY:
		segment.used_by = facts->holder;
		segment.culprit =
			facts->holder && segment.cgroup ?
				wait_format(namer, "%s in %s", facts->holder, segment.cgroup) :
			facts->holder ?:
					segment.cgroup;
		break;
	case CAUSE_DIRTY_PAGES:
		segment.used_by = facts->holder;
		segment.detail = wait_device_name(namer, facts->device, facts->ns);
		break;
	case CAUSE_IO_LIMIT:
		segment.culprit = segment.cgroup;
		segment.detail = wait_device_name(namer, facts->device, facts->ns);
		break;
	case CAUSE_THROTTLED:
		segment.used_by = facts->holder;
		segment.culprit = segment.cgroup;
		break;
	case CAUSE_RUNNABLE:
		segment.phrase = facts->realtime ? segment.phrase : NULL;
		break;
	case CAUSE_STEAL:
		segment.culprit = "hypervisor";
		break;
	case CAUSE_DISK_QUEUE:
	case CAUSE_DISK_DEVICE:
		segment.where = wait_device_name(namer, facts->device, facts->ns);
		segment.culprit = facts->holder ?: segment.where;
		segment.inferred = true;
		break;
	default:
		break;
	}
	return segment;
}

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Every difference between kernels, chosen by the tests in features.sh. A
 * PROTO_ macro is a tracepoint's arguments after the probe's private pointer.
 */
#ifndef CANOPY_COMPAT_H
#define CANOPY_COMPAT_H

#include <linux/cgroup.h>
#include <linux/hrtimer.h>
#include <linux/irq_work.h>
#include <linux/kprobes.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/sched.h>
#include <linux/sched/isolation.h>
#include <linux/trace_events.h>
#include <linux/tracepoint.h>
#include <linux/workqueue.h>

#include <canopy/events.h>

#include "features.h"

/* Log */

/*
 * While tracepoints could be called from the idle loop, printk called its own in that way, which
 * uses SRCU. With any probe on it, a message from an NMI is then a WARN. RCUIDLE_COND ended that.
 */
#if defined(__DECLARE_TRACE_RCU) && !defined(RCUIDLE_COND)
#define CONSOLE_TRACEPOINT_WARNS_IN_NMI
#endif

#ifdef HAVE_KMSG_DUMP_ITER
#define canopy_log_iter_t struct kmsg_dump_iter
#define CANOPY_LOG_ITER_FIELDS .cur_seq = 0
#else
#define canopy_log_iter_t struct kmsg_dumper
#define CANOPY_LOG_ITER_FIELDS .active = true
#endif

#ifdef HAVE_KMSG_DUMP_DETAIL
#define PROTO_KMSG_DUMP struct kmsg_dump_detail *detail
#else
#define PROTO_KMSG_DUMP enum kmsg_dump_reason reason
#endif

#ifdef HAVE_PANIC_NOTIFIER_H
#include <linux/panic_notifier.h>
#endif

/* Scheduler */

/* Where both names exist, the older is another queue, and using it is logged. */
#ifdef HAVE_DEFAULT_WORKQUEUE
#define canopy_unbound_wq system_dfl_wq
#else
#define canopy_unbound_wq system_unbound_wq
#endif

#ifdef HAVE_TASK_STATE_RENAMED
#define canopy_task_state_field(task) ((task)->__state)
#else
#define canopy_task_state_field(task) ((task)->state)
#endif
#define canopy_task_raw_state(task) ((unsigned int)READ_ONCE(canopy_task_state_field(task)))

#ifdef HAVE_TASK_ON_CPU
#define canopy_task_on_cpu(task) READ_ONCE((task)->on_cpu)
#else
#define canopy_task_on_cpu(task) ((task) == current)
#endif

#ifdef HAVE_SWITCH_STATE_LAST
#define PROTO_SWITCH \
	bool preempt, struct task_struct *prev, struct task_struct *next, unsigned int raw
#else
#define PROTO_SWITCH bool preempt, struct task_struct *prev, struct task_struct *next
#endif

/* The threads of io_uring and vhost keep their creator's registers, but never use them. */
#ifdef PF_USER_WORKER
#define PF_NEVER_IN_USER (PF_KTHREAD | PF_IO_WORKER | PF_USER_WORKER)
#else
#define PF_NEVER_IN_USER (PF_KTHREAD | PF_IO_WORKER)
#endif

#ifdef HAVE_EXIT_GROUP_DEAD
#define PROTO_EXIT struct task_struct *task, bool group_dead
#else
#define PROTO_EXIT struct task_struct *task
#endif

#ifdef HAVE_HRTIMER_BASES_H
#include <linux/hrtimer_bases.h>
#endif

#ifdef HAVE_HRTIMER_NOW_VALUE
#define PROTO_HRTIMER struct hrtimer *timer, ktime_t now
#else
#define PROTO_HRTIMER struct hrtimer *timer, ktime_t *now
#endif

/* A task that has blocked may be left on its run queue for a while, to pay off its lag. */
#ifdef HAVE_SCHED_DELAYED
#define canopy_task_is_queued(task) \
	(READ_ONCE((task)->on_rq) && !READ_ONCE((task)->se.sched_delayed))
#else
#define canopy_task_is_queued(task) READ_ONCE((task)->on_rq)
#endif

#ifdef HAVE_TASK_THROTTLED
#define canopy_task_throttled(task) READ_ONCE((task)->throttled)
#else
#define canopy_task_throttled(task) false
#endif

#ifdef CONFIG_PSI
#define canopy_task_in_memstall(task) ((task)->in_memstall)
#else
#define canopy_task_in_memstall(task) false
#endif

#ifdef HAVE_HOUSEKEEPING_TYPES
#define CANOPY_HK_DOMAIN HK_TYPE_DOMAIN
#else
#define CANOPY_HK_DOMAIN HK_FLAG_DOMAIN
#endif

/* Work that runs in its interrupt. Unless it says so, PREEMPT_RT gives it to a thread. */
#ifdef IRQ_WORK_INIT_HARD
#define CANOPY_HARD_IRQ_WORK true
#define canopy_init_hard_irq_work(work, function) (*(work) = IRQ_WORK_INIT_HARD(function))
#else
#define CANOPY_HARD_IRQ_WORK (!IS_ENABLED(CONFIG_PREEMPT_RT))
#define canopy_init_hard_irq_work(work, function) init_irq_work(work, function)
#endif

/* On PREEMPT_RT an ordinary timer fires in a thread, which any busy real-time task starves. */
#ifdef CONFIG_PREEMPT_RT
static inline void canopy_schedule_timeout_hard(unsigned long timeout)
{
	ktime_t span = jiffies_to_nsecs(timeout);

	schedule_hrtimeout_range(&span, TICK_NSEC, HRTIMER_MODE_REL_HARD);
}
#else
#define canopy_schedule_timeout_hard schedule_timeout
#endif

/* Cgroups */

#ifdef CONFIG_CGROUPS
#define canopy_task_frozen(task) ((task)->frozen)
#define canopy_task_is_under(task, cgroup) cgroup_is_descendant(task_dfl_cgroup(task), cgroup)

/* 0 for none, and for one of a v1 hierarchy, whose ids would name another. */
static inline u64 canopy_cgroup_id(const struct cgroup *cgroup)
{
	return cgroup && cgroup->root == &cgrp_dfl_root ? cgroup->kn->id : 0;
}
#else
#define canopy_task_frozen(task) false
#define canopy_task_is_under(task, cgroup) false
#define canopy_cgroup_id(cgroup) 0
#endif

/* A kernel thread does I/O for other cgroups than its own. */
#ifdef CONFIG_BLK_CGROUP
#define canopy_task_io_cgroup(task) \
	((task)->flags & PF_KTHREAD ? 0 : canopy_cgroup_id(task_css(task, io_cgrp_id)->cgroup))
#else
#define canopy_task_io_cgroup(task) 0
#endif

/* Locks */

#ifdef CONFIG_PREEMPT_RT
#define canopy_mutex_owner(lock) NULL
#define canopy_rwsem_owner(lock) \
	((unsigned long *)&((struct rw_semaphore *)(lock))->rwbase.rtmutex.owner)
#define canopy_rwsem_around(lock)                                                  \
	container_of((typeof_member(struct rw_semaphore, rwbase.rtmutex) *)(lock), \
		     struct rw_semaphore, rwbase.rtmutex)
#else
#define canopy_rwsem_around(lock) NULL
#define canopy_mutex_owner(lock) ((unsigned long *)&((struct mutex *)(lock))->owner)
#define canopy_rwsem_owner(lock) ((unsigned long *)&((struct rw_semaphore *)(lock))->owner)
#endif

/* From the head of its list of waiters. NULL where locks keep none. */
static inline void *canopy_lock_of_list(enum canopy_wait_reason reason,
					const struct list_head *head)
{
#ifdef HAVE_LOCK_WAIT_LISTS
	return (void *)head - (reason == CANOPY_WAIT_MUTEX ?
				       offsetof(struct mutex, wait_list) :
				       offsetof(struct rw_semaphore, wait_list));
#else
	return NULL;
#endif
}

#define CANOPY_HAS_CONTENTION IS_ENABLED(HAVE_CONTENTION)

#ifdef HAVE_CONTENTION
#include <linux/rtmutex.h>

#define canopy_rt_mutex_owner(lock) ((unsigned long *)&((struct rt_mutex_base *)(lock))->owner)
/* clang-format off */
#define canopy_contention_reason(flags) \
	((flags) & LCB_F_MUTEX ? CANOPY_WAIT_MUTEX : \
	 (flags) & LCB_F_SPIN ? CANOPY_WAIT_NONE : \
	 (flags) == (LCB_F_PERCPU | LCB_F_READ) ? CANOPY_WAIT_PERCPU_READ : \
	 (flags) & LCB_F_PERCPU ? CANOPY_WAIT_PERCPU_WRITE : \
	 (flags) & (LCB_F_READ | LCB_F_WRITE) ? CANOPY_WAIT_RWSEM : \
	 (flags) & LCB_F_RT ? CANOPY_WAIT_RT_MUTEX : CANOPY_WAIT_SEMAPHORE)
/* clang-format on */
#else
#define canopy_rt_mutex_owner(lock) NULL
#define canopy_contention_reason(flags) CANOPY_WAIT_NONE
#endif

#ifdef HAVE_FILELOCK_H
#include <linux/filelock.h>
#endif

#ifdef HAVE_FILE_LOCK_CORE
#define canopy_file_lock_t struct file_lock_core
#define canopy_file_lock_core(lock) (&(lock)->c)
#define canopy_file_lock_of(node) list_entry(node, struct file_lock, c.flc_list)
#define CANOPY_FILE_LOCK(field) flc_##field
#else
#define canopy_file_lock_t struct file_lock
#define canopy_file_lock_core(lock) (lock)
#define canopy_file_lock_of(node) list_entry(node, struct file_lock, fl_list)
#define CANOPY_FILE_LOCK(field) fl_##field
#endif

/* Reclaim and writeback */

struct compact_control;
struct dirty_throttle_control;

#ifdef HAVE_RECLAIM_MEMCG
#define PROTO_RECLAIM_BEGIN gfp_t gfp, int order, struct mem_cgroup *memcg
#define PROTO_RECLAIM_END unsigned long pages, struct mem_cgroup *memcg
#else
#define PROTO_RECLAIM_BEGIN int order, gfp_t gfp
#define PROTO_RECLAIM_END unsigned long pages
#endif

#ifdef HAVE_COMPACTION_CONTROL
#define PROTO_COMPACTION \
	struct compact_control *control, unsigned long start, unsigned long end, bool sync
#else
#define PROTO_COMPACTION \
	unsigned long start, unsigned long migrate, unsigned long free, unsigned long end, bool sync
#endif

#ifdef HAVE_DIRTY_FOLIO
#define DIRTY_PAGE_HOOK(probe) TRACE_HOOK(writeback_dirty_folio, probe)
#define PROTO_DIRTY_PAGE struct folio *folio, struct address_space *mapping
#define DIRTY_PAGES folio_nr_pages(folio)
#else
#define DIRTY_PAGE_HOOK(probe) TRACE_HOOK(writeback_dirty_page, probe)
#define PROTO_DIRTY_PAGE struct page *page, struct address_space *mapping
#define DIRTY_PAGES 1
#endif

#ifdef HAVE_BALANCE_CONTROL
#define PROTO_BALANCE_LIMITS struct dirty_throttle_control *control
#else
#define PROTO_BALANCE_LIMITS                                                \
	unsigned long limit, unsigned long background, unsigned long dirty, \
		unsigned long wb_limit, unsigned long wb_dirty
#endif
#define PROTO_BALANCE_DIRTY                                                                       \
	struct bdi_writeback *wb, PROTO_BALANCE_LIMITS, unsigned long rate,                       \
		unsigned long task_rate, unsigned long dirtied, unsigned long period, long pause, \
		unsigned long start

/* Block */

#ifdef CONFIG_BLOCK
#include <linux/blk-mq.h>
#endif

#ifdef HAVE_RQ_PROBE_QUEUE
#define PROTO_RQ struct request_queue *queue, struct request *rq
#else
#define PROTO_RQ struct request *rq
#endif

#ifdef HAVE_BIO_PROBE_QUEUE
#define PROTO_BIO struct request_queue *queue, struct bio *bio
#else
#define PROTO_BIO struct bio *bio
#endif

#ifdef HAVE_RQ_COMPLETE_INT
#define PROTO_RQ_COMPLETE struct request *rq, int status, unsigned int bytes
#define canopy_rq_errno(status) (status)
#else
#define PROTO_RQ_COMPLETE struct request *rq, blk_status_t status, unsigned int bytes
#define canopy_rq_errno(status) blk_status_to_errno(status)
#endif

#ifdef HAVE_RQ_DISK
#define canopy_rq_disk(rq) ((rq)->rq_disk)
#else
#define canopy_rq_disk(rq) ((rq)->q->disk)
#endif

#if !defined(CONFIG_BLOCK)
#define IPI_END_HOOKS(probe)
#elif defined(HAVE_BIO_BDEV)
#define canopy_bio_disk(bio) ((bio)->bi_bdev ? (bio)->bi_bdev->bd_disk : NULL)
#define canopy_bio_partition(bio) ((bio)->bi_bdev->bd_dev)
#define canopy_bio_partition_start(bio) \
	(bio_flagged(bio, BIO_REMAPPED) ? 0 : get_start_sect((bio)->bi_bdev))
#define IPI_END_HOOKS(probe)
#else
#define canopy_bio_disk(bio) ((bio)->bi_disk)

/* Kernels of this age also complete requests inside an IPI. */
#if defined(CONFIG_X86) && defined(CONFIG_SMP)
#include <asm/trace/irq_vectors.h>
#define IPI_END_HOOKS(probe) \
	TRACE_HOOK(call_function_single_exit, probe), TRACE_HOOK(call_function_exit, probe),
#else
#define IPI_END_HOOKS(probe)
#endif

/* Under RCU, which a probe is. */
static inline struct hd_struct *canopy_bio_part(struct bio *bio)
{
	struct disk_part_tbl *table = rcu_dereference_raw(bio->bi_disk->part_tbl);
	struct hd_struct *part = bio->bi_partno < table->len ?
					 rcu_dereference_raw(table->part[bio->bi_partno]) :
					 NULL;

	return part ?: &bio->bi_disk->part0;
}

#define canopy_bio_partition(bio) part_devt(canopy_bio_part(bio))
#define canopy_bio_partition_start(bio) (canopy_bio_part(bio)->start_sect)
#endif

/* Network */

#ifdef HAVE_RETRANSMIT_ERROR
#define PROTO_RETRANSMIT const struct sock *sk, const struct sk_buff *skb, int error
#define RETRANSMIT_ERROR error
#else
#define PROTO_RETRANSMIT const struct sock *sk, const struct sk_buff *skb
#define RETRANSMIT_ERROR 0
#endif

#ifdef HAVE_RESET_REASON
#define PROTO_SEND_RESET const struct sock *sk, const struct sk_buff *skb, enum sk_rst_reason reason
#define RESET_REASON reason
#define RESET_REASONS(FN) DEFINE_RST_REASON(FN, FN)
#else
#define PROTO_SEND_RESET const struct sock *sk, const struct sk_buff *skb
#define RESET_REASON 0
#define RESET_REASONS(FN)
#endif

#ifdef HAVE_TCP_PROBE_CONST
#define PROTO_TCP_PROBE struct sock *sk, const struct sk_buff *skb
#else
#define PROTO_TCP_PROBE struct sock *sk, struct sk_buff *skb
#endif

#if defined(HAVE_DROP_SOCKET_CONST)
#define PROTO_DROP \
	struct sk_buff *skb, void *location, enum skb_drop_reason reason, const struct sock *sk
#define DROP_REASON reason
#define DROP_RECEIVER sk
#elif defined(HAVE_DROP_SOCKET)
#define PROTO_DROP struct sk_buff *skb, void *location, enum skb_drop_reason reason, struct sock *sk
#define DROP_REASON reason
#define DROP_RECEIVER sk
#elif defined(HAVE_DROP_REASON)
#define PROTO_DROP struct sk_buff *skb, void *location, enum skb_drop_reason reason
#define DROP_REASON reason
#define DROP_RECEIVER NULL
#else
#define PROTO_DROP struct sk_buff *skb, void *location
#define DROP_REASON 0
#define DROP_RECEIVER NULL
#endif

#include <linux/skbuff.h>
#ifdef DEFINE_DROP_REASON
#define DROP_REASONS(FN) DEFINE_DROP_REASON(FN, FN)
#else
#define DROP_REASONS(FN)
#endif

/* Later kernels send pages through tcp_sendmsg_locked(). */
#ifdef HAVE_TCP_SENDPAGES
#define SENDPAGES_HOOK(handler) KPROBE_HOOK(do_tcp_sendpages, handler),
#else
#define SENDPAGES_HOOK(handler)
#endif

/* Memory, files and modules */

static inline void canopy_vm_flags_mod(struct vm_area_struct *vma, vm_flags_t set, vm_flags_t clear)
{
#ifdef HAVE_VM_FLAGS_MOD
	vm_flags_mod(vma, set, clear);
#else
	vma->vm_flags = (vma->vm_flags | set) & ~clear;
#endif
}

static inline const struct path *canopy_file_path(struct file *file)
{
#ifdef HAVE_FILE_USER_PATH
	return file_user_path(file);
#else
	return &file->f_path;
#endif
}

static inline s64 canopy_mtime_ns(const struct inode *inode)
{
#ifdef HAVE_INODE_GET_MTIME
	struct timespec64 time = inode_get_mtime(inode);
#else
	struct timespec64 time = inode->i_mtime;
#endif

	return timespec64_to_ns(&time);
}

#ifdef HAVE_MODULE_MEMORY
#define canopy_module_text(module) ((module)->mem[MOD_TEXT].base)
#define canopy_module_text_size(module) ((module)->mem[MOD_TEXT].size)
#define canopy_module_init_text(module) ((module)->mem[MOD_INIT_TEXT].base)
#define canopy_module_init_text_size(module) ((module)->mem[MOD_INIT_TEXT].size)
#else
#define canopy_module_text(module) ((module)->core_layout.base)
#define canopy_module_text_size(module) ((module)->core_layout.text_size)
#define canopy_module_init_text(module) ((module)->init_layout.base)
#define canopy_module_init_text_size(module) ((module)->init_layout.text_size)
#endif

#ifdef HAVE_OPEN_ROOT_MNT
#define canopy_open_below(mount, path) file_open_root_mnt(mount, path, O_RDONLY, 0)
#else
#define canopy_open_below(mount, path) file_open_root((mount)->mnt_root, mount, path, O_RDONLY, 0)
#endif

#ifdef CONFIG_DEBUG_INFO_BTF_MODULES
#define canopy_module_btf_hash(module) canopy_btf_hash((module)->btf_data, (module)->btf_data_size)
#else
#define canopy_module_btf_hash(module) 0
#endif

/* Perf counters. Without them, whatever would start one is refused before it gets here. */

#ifdef CONFIG_PERF_EVENTS
#define canopy_counter_create perf_event_create_kernel_counter
#define canopy_counter_context(counter) ((counter)->overflow_handler_context)
#define canopy_counter_is_active(counter) (READ_ONCE((counter)->state) == PERF_EVENT_STATE_ACTIVE)
/* That is how the kernel marks a counter that it is about to throttle. */
#define canopy_counter_is_throttled(counter) ((counter)->hw.interrupts == U64_MAX)
#define canopy_counter_displaced_ns(counter) \
	(READ_ONCE((counter)->total_time_enabled) - READ_ONCE((counter)->total_time_running))
#define canopy_overflow_period(data) ((data)->period)
#define canopy_overflow_record(data) ((data)->raw->frag.data)
#define canopy_overflow_record_size(data) ((data)->raw->frag.size)
#else
#define canopy_counter_create(attr, cpu, task, handler, context) \
	((void)(attr), (void)(handler), ERR_PTR(-EOPNOTSUPP))
#define canopy_counter_context(counter) ((void *)(counter))
#define canopy_counter_is_active(counter) false
#define canopy_counter_is_throttled(counter) false
#define canopy_counter_displaced_ns(counter) 0
#define canopy_overflow_period(data) 0
#define canopy_overflow_record(data) ((void *)(data))
#define canopy_overflow_record_size(data) 0
#endif

/* The module of a counter's tracepoint. An event that was made at run time has none. */
#if !defined(CONFIG_PERF_EVENTS)
#define canopy_counter_module(counter) NULL
#elif defined(HAVE_EVENT_MODULE)
#define canopy_counter_module(counter) \
	((counter)->tp_event->flags & TRACE_EVENT_FL_DYNAMIC ? NULL : (counter)->tp_event->module)
#else
#define canopy_counter_module(counter) ((counter)->tp_event->mod)
#endif

/* Kprobes */

#ifdef HAVE_FTRACE_REGS
#define canopy_ftrace_regs_t struct ftrace_regs
#else
#define canopy_ftrace_regs_t struct pt_regs
#endif

/* A return probe puts its own address in place of the one in the frame whose caller has @fp. */
static __always_inline unsigned long canopy_unprobed_return(struct task_struct *task,
							    unsigned long address, unsigned long fp)
{
#ifdef HAVE_KRETPROBE_LIST
	const struct llist_node *node;

	/* After a tail call there are several, and the oldest has the real address. */
	for (node = READ_ONCE(task->kretprobe_instances.first); node; node = node->next) {
		const struct kretprobe_instance *call = llist_entry(node, typeof(*call), llist);

		if ((unsigned long)call->fp == fp)
			address = (unsigned long)call->ret_addr;
	}
#endif
	return address;
}

#if !defined(CONFIG_KRETPROBES)
#define canopy_kretprobe_of(instance) NULL
#elif defined(HAVE_GET_KRETPROBE)
#define canopy_kretprobe_of(instance) get_kretprobe(instance)
#else
#define canopy_kretprobe_of(instance) ((instance)->rp)
#endif

#endif

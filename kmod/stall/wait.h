/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What a task is waiting for, and who holds it. Unless a call says otherwise it
 * takes no lock and writes nothing shared, so it is safe in any context, a panic
 * included. The caller holds RCU.
 */
#ifndef CANOPY_WAIT_H
#define CANOPY_WAIT_H

#include <linux/pid_namespace.h>
#include <linux/sched.h>
#include <asm/unistd.h>
#include <canopy/events.h>

struct canopy_note;

/* The fields mean what those of the wait_reason event do. */
struct canopy_wait {
	u64 lock;
	u64 cgroup;
	u32 device;
	u32 last_tid; /* as in the stall table */
	u32 holder_tid;
	u8 reason; /* enum canopy_wait_reason */
	u8 holder; /* enum canopy_holder */
	bool holder_realtime;
	char holder_comm[TASK_COMM_LEN];
};

/* Fills all of @wait. The reason is CANOPY_WAIT_NONE where only the stack can tell. */
void canopy_wait_of(struct task_struct *task, struct canopy_wait *wait);

/* For the switch that takes @task, the current one, off its CPU to wait. */
void canopy_wait_begins(struct task_struct *task, enum canopy_task_state state);

void canopy_wait_record(u32 tid, const struct canopy_wait *wait, u64 duration_ns, bool sampled);

/*
 * The kernel stack of a task that is blocked, padded with zeros. It is all zeros
 * if the task has woken. This takes the task's pi_lock, so it is not for a panic:
 * there, nothing else runs, and canopy_arch_task_frames() will do.
 */
void canopy_wait_frames(struct task_struct *task, u64 *frames, unsigned int count);

static __always_inline bool canopy_task_is_realtime(const struct task_struct *task)
{
	return READ_ONCE(task->prio) < MAX_RT_PRIO;
}

static inline struct task_struct *canopy_task_of(u32 tid)
{
	return tid ? pid_task(find_pid_ns(tid, &init_pid_ns), PIDTYPE_PID) : NULL;
}

static inline bool canopy_call_reaps_io(u32 syscall)
{
	return syscall == __NR_io_getevents || syscall == __NR_io_pgetevents ||
	       syscall == __NR_io_uring_enter;
}

static inline void canopy_copy_comm(char *to, const struct task_struct *task)
{
	strscpy_pad(to, task->comm, TASK_COMM_LEN);
}

/* The rest is between the files of this folder. Each fills in its own kind of wait. */

void canopy_wait_set_holder(struct canopy_wait *wait, const struct task_struct *holder,
			    enum canopy_holder status);
void canopy_wait_from_next(struct task_struct *task, const struct canopy_note *note,
			   struct canopy_wait *wait);

/* lock.c. The name is that of the static variable which @lock is in, or else empty. */
void canopy_name_lock(char *name, size_t size, u64 lock);
void canopy_wait_for_lock(struct task_struct *task, const struct canopy_note *note, void *lock,
			  struct canopy_wait *wait);

/* futex.c: the first says whether the task may be waiting for a mutex of its own program. */
bool canopy_wait_for_futex(struct task_struct *task, struct canopy_wait *wait);
/* Reads the holder from the task's memory, or finds that it is no mutex. For a kernel thread. */
void canopy_futex_find_holder(struct task_struct *task, struct canopy_wait *wait);

/* Whether it is blocked and off its CPU. That stays true while its pi_lock is held. */
bool canopy_task_is_still(struct task_struct *task);

/* waiter.c: leaves the note that contention_begin would have. For the scan's thread. */
void canopy_find_unannounced_lock(struct task_struct *task);

/* memory.c */
void canopy_wait_for_memory(struct task_struct *task, enum canopy_wait_reason reason,
			    struct canopy_wait *wait);

/* stop.c: false if the task is neither stopped nor frozen. */
bool canopy_wait_for_stop(struct task_struct *task, enum canopy_task_state state,
			  struct canopy_wait *wait);
/* False if @lock is not what keeps writers out of a frozen file system. */
bool canopy_wait_for_thaw(void *lock, struct canopy_wait *wait);

/* cpu.c: for a task that is runnable and not on a CPU. */
void canopy_wait_for_cpu(struct task_struct *task, struct canopy_wait *wait);

#endif

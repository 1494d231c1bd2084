// SPDX-License-Identifier: GPL-2.0-only
#include <linux/hashtable.h>
#include <linux/jhash.h>
#include <linux/sched/task.h>
#include <linux/vmalloc.h>

#include "ring/clock.h"
#include "stall/culprit.h"
#include "stall/episode.h"
#include "stall/keep.h"
#include "table/activity.h"

/* One sighting is luck; a run of waits takes this many. */
#define MIN_SIGHTINGS 4
/* After this long, a wait's end need not be known closely, and a run has shown what it is. */
#define YOUNG_NS (2 * NSEC_PER_SEC)
/* What a culprit has done counts for no longer than this against a new one. */
#define MAX_LEAD_NS (4 * NSEC_PER_SEC)
#define FILLER_INTERVAL_NS (500 * NSEC_PER_MSEC)
/* The innermost frames that say what a wait is for, the scheduler's own among them. */
#define PLACE_FRAMES 6

/* The fields from here on describe the head of the chain. */
#define HEAD_FIELDS offsetof(struct canopy_stall_entry, head_tid)

struct episode {
	struct hlist_node by_tid, by_kind;
	struct list_head node;
	u32 kind;
	u32 sightings;
	u64 token, wait_from; /* of the latest wait */
	u64 counted_ns; /* how much of it is in slow_ns */
	u64 seen_at;
	bool lasts; /* that wait had not ended then */
	u32 culprit; /* a hash of the holder, the head and what the head does */
	s64 lead_ns; /* by how much that one has been seen more than others */
	u32 latest_place; /* of the latest wait */
	s64 place_lead_ns; /* as lead_ns, for the stack that is kept */
	u64 first_runtime_ns, runtime_ns;
	struct canopy_stall_entry stall;
};

static struct episode *pool;
static LIST_HEAD(spare);
static LIST_HEAD(episodes);
static DEFINE_HASHTABLE(by_tid, 10);
/* For each throttled cgroup, the episode of the task that has run the most. */
static DEFINE_HASHTABLE(quota_users, 8);
/* Too large for the stack. */
static struct canopy_stall_entry seen;

int canopy_episodes_init(void)
{
	unsigned int i;

	pool = vmalloc(array_size(canopy_stalls_max_open(), sizeof(*pool)));
	if (!pool)
		return -ENOMEM;
	for (i = 0; i < canopy_stalls_max_open(); i++)
		list_add_tail(&pool[i].node, &spare);
	return 0;
}

void canopy_episodes_exit(void)
{
	vfree(pool);
}

static u32 kind_of(const struct canopy_stall_entry *stall)
{
	if (stall->reason && !canopy_reason_is_stuck_cpu(stall->reason))
		return jhash_2words(stall->reason, stall->cgroup, 0);
	/* A stuck CPU is found at any instruction of the function that has it. */
	if (stall->reason)
		return jhash_2words(stall->reason, stall->frames[1], 0);
	/* One fsync waits for the disk in many places. */
	if (stall->iowait)
		return jhash_1word(stall->state, 0);
	return jhash(stall->frames, sizeof(stall->frames), 0);
}

static struct episode *with_token(u32 tid, u64 token, enum canopy_wait_reason reason)
{
	struct episode *episode;

	hash_for_each_possible(by_tid, episode, by_tid, tid)
		if (episode->stall.tid == tid && episode->token == token &&
		    episode->stall.reason == reason)
			return episode;
	return NULL;
}

static struct episode *seen_after(u32 tid, u64 time, enum canopy_wait_reason reason)
{
	struct episode *episode;

	hash_for_each_possible(by_tid, episode, by_tid, tid)
		if (episode->stall.tid == tid && episode->stall.end > time &&
		    episode->stall.reason == reason)
			return episode;
	return NULL;
}

/*
 * That a listener refused a SYN is known only until another refusal takes its place, or the
 * handshake ends. So one connect() is seen with both reasons, and keeps the one that says more.
 */
static struct episode *with_same_wait(const struct canopy_sighting *sighting)
{
	enum canopy_wait_reason reason = sighting->wait.reason;
	u32 tid = sighting->task->pid;
	struct episode *episode;

	if (reason != CANOPY_WAIT_CONNECT && reason != CANOPY_WAIT_LISTEN_QUEUE)
		return with_token(tid, sighting->token, reason);
	episode = with_token(tid, sighting->token, CANOPY_WAIT_LISTEN_QUEUE);
	if (episode)
		return episode;
	episode = with_token(tid, sighting->token, CANOPY_WAIT_CONNECT);
	if (!episode || reason == CANOPY_WAIT_CONNECT)
		return episode;
	/* The earlier waits of a run may have been for other peers. */
	if (episode->stall.waits > 1)
		return NULL;
	episode->stall.reason = reason;
	episode->kind = kind_of(&episode->stall);
	return episode;
}

/* The episode of the task and kind in @seen, begun if need be. NULL if there is no room. */
static struct episode *join(u64 from)
{
	u32 kind = kind_of(&seen);
	struct episode *episode;

	hash_for_each_possible(by_tid, episode, by_tid, seen.tid)
		if (episode->stall.tid == seen.tid && episode->kind == kind &&
		    !canopy_reason_is_stuck_cpu(seen.reason))
			return episode;
	episode = list_first_entry_or_null(&spare, struct episode, node);
	if (!episode) {
		canopy_stall_refused();
		return NULL;
	}
	list_del(&episode->node);
	memset(episode, 0, sizeof(*episode));
	episode->kind = kind;
	episode->stall = seen;
	episode->stall.start = from;
	hash_add(by_tid, &episode->by_tid, seen.tid);
	list_add_tail(&episode->node, &episodes);
	return episode;
}

/* One wait has its own length. Of a run, each sighting stands for the time since the last scan. */
static void count(struct episode *episode, u64 token, u64 from, u64 to, u64 stands_for_ns)
{
	struct canopy_stall_entry *stall = &episode->stall;
	u64 wait_ns, span_ns;

	if (episode->token != token || !stall->waits) {
		episode->token = token;
		episode->wait_from = from;
		episode->counted_ns = 0;
		stall->waits++;
	} else if (stall->reason == CANOPY_WAIT_CPU) {
		/* That it was preempted before it was first seen may be learnt later. */
		episode->wait_from = min(episode->wait_from, from);
		stall->start = min(stall->start, from);
		to = max(to, stall->end);
	}
	span_ns = canopy_clock_span_ns(stall->start, to);
	wait_ns = canopy_clock_span_ns(episode->wait_from, to);
	if (wait_ns >= CANOPY_SLOW_WAIT_NS && wait_ns > episode->counted_ns) {
		/* In a run, others like it came and went between the scans. */
		u64 least_ns = stall->waits > 1 && !episode->counted_ns ?
				       min(stands_for_ns, CANOPY_MIN_STALL_NS) :
				       0;

		stall->slow_ns =
			min(stall->slow_ns + max(wait_ns - episode->counted_ns, least_ns), span_ns);
		episode->counted_ns = wait_ns;
	}
	if (wait_ns > stall->longest_ns) {
		stall->longest_start = episode->wait_from;
		stall->longest_ns = wait_ns;
	}
	stall->stalled_ns = stall->waits == 1 && stall->reason != CANOPY_WAIT_STEAL ?
				    wait_ns :
				    min(stall->stalled_ns + stands_for_ns, span_ns);
	stall->stalled_ns = max(stall->stalled_ns, stall->waits > 1 ? stall->longest_ns : 0);
	stall->end = to;
}

static void set_holder(struct canopy_stall_entry *stall, const struct canopy_wait *wait)
{
	stall->holder = wait->holder;
	stall->holder_tid = wait->holder_tid;
	stall->holder_realtime = wait->holder_realtime;
	memcpy(stall->holder_comm, wait->holder_comm, sizeof(stall->holder_comm));
}

/* One search serves every task that is short of the same memory for a while. */
static void find_filler(struct task_struct *task, struct canopy_wait *wait, u64 now)
{
	static struct canopy_wait found;
	static u64 found_at;

	if (!found_at || canopy_clock_span_ns(found_at, now) >= FILLER_INTERVAL_NS) {
		found = (struct canopy_wait){ .cgroup = wait->cgroup };
		found_at = now;
		canopy_find_memory_filler(task, &found);
	}
	if (found.cgroup == wait->cgroup) {
		wait->holder = found.holder;
		wait->holder_tid = found.holder_tid;
		memcpy(wait->holder_comm, found.holder_comm, sizeof(wait->holder_comm));
	}
}

static void adopt_culprit(struct canopy_stall_entry *stall, const struct canopy_wait *wait)
{
	struct task_struct *head = canopy_task_get(seen.head_tid);

	set_holder(stall, wait);
	stall->device = wait->device;
	stall->lock = wait->lock;
	stall->last_tid = wait->last_tid;
	canopy_name_lock(stall->lock_name, sizeof(stall->lock_name),
			 wait->reason == CANOPY_WAIT_FUTEX ? 0 : wait->lock);
	if (head) {
		canopy_wait_frames(head, seen.head_frames, ARRAY_SIZE(seen.head_frames));
		put_task_struct(head);
	}
	memcpy((void *)stall + HEAD_FIELDS, (void *)&seen + HEAD_FIELDS,
	       sizeof(seen) - HEAD_FIELDS);
}

/* A scan that comes late says nothing of the time before the stall began. */
static u64 weight_of(const struct episode *episode, const struct canopy_sighting *sighting)
{
	u64 age_ns = canopy_clock_span_ns(episode->stall.start, sighting->to);

	/* A task that is found on its CPU has no known start, and must still count. */
	return min(sighting->stands_for_ns, max_t(u64, age_ns, 1));
}

/* Locks change hands, so the culprit is chosen by Boyer and Moore's majority vote. */
static void vote(struct episode *episode, const struct canopy_sighting *sighting)
{
	struct canopy_wait wait = sighting->wait;
	s64 ns = weight_of(episode, sighting);
	u32 culprit;

	memset((void *)&seen + HEAD_FIELDS, 0, sizeof(seen) - HEAD_FIELDS);
	if (canopy_reason_is_memory(wait.reason) && wait.reason != CANOPY_WAIT_COMPACTION)
		find_filler(sighting->task, &wait, sighting->to);
	else if (!wait.reason && episode->stall.slow_ns)
		canopy_find_disk(sighting->task, &wait);
	canopy_find_head(sighting->task, &wait, &seen);
	if (!wait.holder && !wait.device && episode->lead_ns)
		return;
	culprit = jhash_3words(wait.holder_tid ^ wait.holder << 24, seen.head_tid ^ wait.device,
			       seen.head_state | seen.head_reason << 8, wait.lock);
	if (culprit == episode->culprit) {
		episode->lead_ns = min_t(s64, episode->lead_ns + ns, MAX_LEAD_NS);
		return;
	}
	episode->lead_ns -= ns;
	/* That a holder has gone, or is deadlocked, does not change again. */
	if (episode->lead_ns > 0 && wait.holder != CANOPY_HOLDER_GONE && !seen.deadlock)
		return;
	if (wait.holder == CANOPY_HOLDER_GONE && !wait.holder_tid &&
	    wait.lock == episode->stall.lock) {
		wait.holder_tid = episode->stall.holder_tid;
		memcpy(wait.holder_comm, episode->stall.holder_comm, sizeof(wait.holder_comm));
	}
	episode->culprit = culprit;
	episode->lead_ns = wait.holder || wait.device ? ns : 0;
	adopt_culprit(&episode->stall, &wait);
}

static void take_stack(struct canopy_stall_entry *stall, const struct canopy_sighting *sighting)
{
	canopy_wait_frames(sighting->task, seen.frames, ARRAY_SIZE(seen.frames));
	if (seen.frames[0])
		memcpy(stall->frames, seen.frames, sizeof(seen.frames));
	stall->syscall = sighting->left.prev_syscall;
}

/*
 * A lock's stack is that of the longest wait. A task that often waits for one lock
 * and then hangs on another must not show the first, nor its holder.
 */
static void take_longest(struct episode *episode, const struct canopy_sighting *sighting)
{
	struct canopy_stall_entry *stall = &episode->stall;

	if (stall->waits == 1 || !canopy_reason_is_lock(stall->reason))
		return;
	take_stack(stall, sighting);
	if (sighting->wait.lock != stall->lock)
		episode->lead_ns = 0;
}

static u32 place_of(const struct canopy_stall_entry *stall)
{
	return jhash(stall->frames, PLACE_FRAMES * sizeof(*stall->frames), 0);
}

/* Only its stack tells a wait for a cgroup's limit from one for the disk, so most time wins. */
static void vote_for_place(struct episode *episode, const struct canopy_sighting *sighting)
{
	struct canopy_stall_entry *stall = &episode->stall;
	s64 ns = weight_of(episode, sighting);

	episode->place_lead_ns += episode->latest_place == place_of(stall) ? ns : -ns;
	if (episode->place_lead_ns < 0) {
		take_stack(stall, sighting);
		episode->place_lead_ns = ns;
	}
}

/*
 * Only the first wait for bios that io.max holds has a note. The later ones are in the same
 * place, and for I/O that a worker has submitted.
 */
static struct episode *held_by_limit(void)
{
	struct episode *episode;

	if (seen.reason || !seen.iowait)
		return NULL;
	hash_for_each_possible(by_tid, episode, by_tid, seen.tid)
		if (episode->stall.tid == seen.tid && episode->stall.reason == CANOPY_WAIT_IO_MAX &&
		    !memcmp(episode->stall.frames, seen.frames, sizeof(seen.frames)))
			return canopy_has_io(seen.tid) ? NULL : episode;
	return NULL;
}

void canopy_episode_see(const struct canopy_sighting *sighting)
{
	struct task_struct *task = sighting->task;
	struct episode *episode = with_same_wait(sighting);
	u64 longest_start;

	if (!episode) {
		memset(&seen, 0, sizeof(seen));
		seen.tid = task->pid;
		seen.pid = task->tgid;
		seen.reason = sighting->wait.reason;
		seen.cgroup = sighting->wait.cgroup;
		seen.state = sighting->left.prev_state;
		seen.iowait = sighting->left.prev_iowait;
		seen.syscall = sighting->left.prev_syscall;
		seen.kernel = !!(task->flags & PF_KTHREAD);
		seen.background = task_nice(task) > 0 || task->policy == SCHED_IDLE;
		canopy_copy_comm(seen.comm, task);
		if (!sighting->ended)
			canopy_wait_frames(task, seen.frames, ARRAY_SIZE(seen.frames));
		episode = held_by_limit() ?: join(sighting->from);
		if (!episode)
			return;
		episode->latest_place = place_of(&seen);
		if (!episode->stall.frames[0])
			memcpy(episode->stall.frames, seen.frames, sizeof(seen.frames));
	}
	/* A run of waits goes on through an exec. */
	canopy_copy_comm(episode->stall.comm, task);
	longest_start = episode->stall.longest_start;
	episode->runtime_ns = READ_ONCE(task->se.sum_exec_runtime);
	if (!episode->sightings++)
		episode->first_runtime_ns = episode->runtime_ns;
	episode->seen_at = canopy_clock();
	episode->lasts = !sighting->ended;
	count(episode, sighting->token, sighting->from, sighting->to, sighting->stands_for_ns);
	if (!sighting->ended && episode->stall.longest_start != longest_start)
		take_longest(episode, sighting);
	if (!sighting->ended && !episode->stall.reason && episode->stall.iowait)
		vote_for_place(episode, sighting);
	if ((!sighting->ended || sighting->wait.holder) &&
	    sighting->wait.reason != CANOPY_WAIT_CPU_QUOTA &&
	    sighting->wait.reason == episode->stall.reason)
		vote(episode, sighting);
}

void canopy_episode_see_past_queue(struct canopy_sighting *sighting)
{
	u32 tid = sighting->task->pid;
	const struct episode *throttled = seen_after(tid, sighting->from, CANOPY_WAIT_CPU_QUOTA);
	const struct episode *same;

	if (throttled)
		sighting->from = throttled->stall.end;
	if (canopy_clock_span_ns(sighting->from, sighting->to) < CANOPY_MIN_STALL_NS)
		return;
	/* The token went when the task ran, so the wait is known by its times. */
	same = seen_after(tid, sighting->from, CANOPY_WAIT_CPU);
	sighting->token = same ? same->token : sighting->from;
	sighting->stands_for_ns =
		min(sighting->stands_for_ns, canopy_clock_span_ns(sighting->from, sighting->to));
	sighting->ended = true;
	canopy_episode_see(sighting);
}

void canopy_episode_see_stuck(const struct canopy_stuck_cpu *stuck)
{
	struct episode *episode = with_token(stuck->tid, stuck->from, stuck->reason);

	if (!episode) {
		memset(&seen, 0, sizeof(seen));
		seen.tid = stuck->tid;
		seen.pid = stuck->pid;
		seen.reason = stuck->reason;
		seen.kernel = stuck->kernel;
		seen.syscall = CANOPY_NO_SYSCALL;
		memcpy(seen.comm, stuck->comm, sizeof(seen.comm));
		memcpy(seen.frames, stuck->frames, sizeof(seen.frames));
		episode = join(stuck->from);
		if (!episode)
			return;
	}
	memcpy(episode->stall.frames, stuck->frames, sizeof(stuck->frames));
	episode->seen_at = canopy_clock();
	count(episode, stuck->from, stuck->from, stuck->to, 0);
}

/*
 * The scan has not found it waiting. The scheduler's own times give the end, unless the
 * task has blocked again since; then it is put half-way between the two scans, or as
 * late as those times allow.
 */
static void end_wait(struct episode *episode, u64 now)
{
	const struct canopy_activity *slot = canopy_activity_find(episode->stall.tid);
	struct canopy_stall_entry *stall = &episode->stall;
	struct canopy_wait waker = {};
	u64 end = stall->end + (now - stall->end) / 2;

	if ((now ^ stall->end) & CANOPY_TIME_NS)
		end = stall->end;
	if (slot) {
		bool for_cpu =
			stall->reason == CANOPY_WAIT_CPU || stall->reason == CANOPY_WAIT_CPU_QUOTA;
		u64 over_by = for_cpu ? READ_ONCE(slot->ran_at) : READ_ONCE(slot->woken_at);

		if (over_by > stall->end)
			end = min(end, over_by);
	}
	if (slot && READ_ONCE(slot->blocked_at) == episode->token &&
	    smp_load_acquire(&slot->woken_at) > stall->end) { /* pairs with note_woken() */
		end = READ_ONCE(slot->woken_at);
		rcu_read_lock();
		canopy_wait_set_holder(&waker, canopy_task_of(canopy_activity_waker(slot)),
				       CANOPY_HOLDER_INFERRED);
		rcu_read_unlock();
	}
	/* Readers leave no name in a lock, but the last of them wakes the waiter. */
	if (canopy_reason_is_lock(stall->reason) && !stall->holder_tid && waker.holder_tid)
		set_holder(stall, &waker);
	episode->lasts = false;
	count(episode, episode->token, episode->wait_from, end, 0);
}

static u64 ran_ns(const struct episode *episode)
{
	return episode ? episode->runtime_ns - episode->first_runtime_ns : 0;
}

static struct episode *quota_user(u32 kind)
{
	struct episode *user;

	hash_for_each_possible(quota_users, user, by_kind, kind)
		if (user->kind == kind)
			return user;
	return NULL;
}

/* Whoever used up a quota is throttled too, and has run the most between the throttles. */
static void find_quota_users(void)
{
	struct episode *each, *user;

	hash_init(quota_users);
	list_for_each_entry(each, &episodes, node) {
		if (each->stall.reason != CANOPY_WAIT_CPU_QUOTA)
			continue;
		user = quota_user(each->kind);
		if (ran_ns(each) <= ran_ns(user))
			continue;
		if (user)
			hash_del(&user->by_kind);
		hash_add(quota_users, &each->by_kind, each->kind);
		cond_resched();
	}
}

static void blame_quota_user(struct episode *episode)
{
	const struct episode *user = quota_user(episode->kind);
	u64 most_ns = ran_ns(user);

	if (!user || (s64)most_ns <= episode->lead_ns)
		return;
	episode->lead_ns = min_t(u64, most_ns, MAX_LEAD_NS);
	episode->stall.holder = CANOPY_HOLDER_INFERRED;
	episode->stall.holder_tid = user->stall.tid;
	memcpy(episode->stall.holder_comm, user->stall.comm, sizeof(user->stall.comm));
}

static bool is_stall(const struct episode *episode)
{
	const struct canopy_stall_entry *stall = &episode->stall;

	return stall->id || canopy_reason_is_stuck_cpu(stall->reason) ||
	       stall->longest_ns >= CANOPY_MIN_STALL_NS ||
	       (stall->stalled_ns >= CANOPY_MIN_STALL_NS && episode->sightings >= MIN_SIGHTINGS);
}

/* A wait that lasts is published without its length, so that its entry stays as it is. */
static void publish(struct episode *episode)
{
	seen = episode->stall;
	if (episode->lasts && seen.waits == 1 && seen.reason != CANOPY_WAIT_STEAL)
		seen.end = seen.stalled_ns = seen.slow_ns = seen.longest_ns = 0;
	seen.lasts = episode->lasts;
	canopy_stall_publish(&seen);
	episode->stall.id = seen.id;
}

bool canopy_episodes_settle(u64 began, u64 patience_ns)
{
	struct episode *episode, *next;
	bool young = false;

	find_quota_users();
	list_for_each_entry_safe(episode, next, &episodes, node) {
		struct canopy_stall_entry *stall = &episode->stall;
		bool changed = episode->lasts || episode->seen_at >= began;

		if (episode->lasts && episode->seen_at < began)
			end_wait(episode, began);
		if (changed && stall->reason == CANOPY_WAIT_CPU_QUOTA)
			blame_quota_user(episode);
		if (changed && is_stall(episode))
			publish(episode);
		if (episode->seen_at >= began) {
			young |= canopy_clock_span_ns(stall->start, began) < YOUNG_NS &&
				 (stall->reason != CANOPY_WAIT_CPU || episode->sightings > 1);
		} else if (canopy_clock_span_ns(episode->seen_at, began) >= patience_ns ||
			   ((began ^ episode->seen_at) & CANOPY_TIME_NS)) {
			if (stall->id)
				canopy_stall_keep(stall, episode->kind);
			hash_del(&episode->by_tid);
			list_move(&episode->node, &spare);
		}
		cond_resched();
	}
	return young;
}

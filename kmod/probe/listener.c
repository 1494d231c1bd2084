// SPDX-License-Identifier: GPL-2.0-only
/*
 * The probes run in soft interrupts, on many CPUs at once for one listener. A
 * listener may be older than the capture, or its process may have forked and
 * gone, so a worker looks for its owner among the open files, once it overflows.
 */
#include <linux/fdtable.h>
#include <linux/irq_work.h>
#include <linux/workqueue.h>

#include "probe/listener.h"
#include "probe/thin.h"
#include "arch/arch.h"
#include "compat.h"
#include "control/sources.h"
#include "ring/record.h"
#include "stall/wait.h"
#include "table/flow.h"
#include "table/process.h"

#define SEARCH_BITS 4
#define SEARCH_INTERVAL (10 * HZ)
#define REFUSAL_BITS 8

/* Listeners whose owners are wanted. These addresses are compared, and never followed. */
static const struct sock *wanted[1 << SEARCH_BITS];

/* By a hash of the sequence number: the SYNs that were refused lately, and by which listener. */
static struct refusal {
	u32 seq;
	const struct sock *listener;
} refusals[1 << REFUSAL_BITS];

/* The worker's. */
static unsigned long searched_at;
static struct search {
	const struct sock *listener;
	u32 found_pid;
} searches[ARRAY_SIZE(wanted)];

static const struct sock *socket_of(const struct file *file)
{
	return S_ISSOCK(file_inode(file)->i_mode) && !(file->f_mode & FMODE_PATH) ?
		       READ_ONCE(SOCKET_I(file_inode(file))->sk) :
		       NULL;
}

/* Of those that hold it: the one that made it, or else the oldest but for init, which may lend it.
 */
static int match_file(const void *context, struct file *file, unsigned int fd)
{
	const struct task_struct *task = context;
	const struct sock *sk = socket_of(file);
	struct search *search = &searches[hash_ptr(sk, SEARCH_BITS)];
	const struct canopy_flow *flow = sk && search->listener == sk ? canopy_flow_find(sk) : NULL;

	if (flow && (search->found_pid <= 1 || READ_ONCE(flow->owner_pid) == task->tgid))
		search->found_pid = task->tgid;
	return 0;
}

static void search_task(struct task_struct *task, u64 unused)
{
	if (!thread_group_leader(task))
		return;
	task_lock(task);
	iterate_fd(task->files, 0, match_file, task);
	task_unlock(task);
}

static void find_owners(struct work_struct *work)
{
	struct search *search;

	for (search = searches; search < searches + ARRAY_SIZE(searches); search++)
		*search = (struct search){ .listener = xchg(&wanted[search - searches], NULL) };
	canopy_tasks_walk(search_task, 0);
	rcu_read_lock();
	for (search = searches; search < searches + ARRAY_SIZE(searches); search++) {
		const struct task_struct *owner = canopy_task_of(search->found_pid);
		struct canopy_flow *flow = owner ? canopy_flow_find(search->listener) : NULL;

		if (flow && flow->owner_pid != owner->tgid)
			canopy_flow_set_owner(flow, search->listener, owner);
	}
	rcu_read_unlock();
	WRITE_ONCE(searched_at, jiffies);
}

static DECLARE_DELAYED_WORK(search_work, find_owners);

/* Anyone can make listeners overflow, so searches are a second apart. */
static void start_search(struct irq_work *work)
{
	unsigned long waited = jiffies - READ_ONCE(searched_at);

	queue_delayed_work(canopy_unbound_wq, &search_work, HZ - min_t(unsigned long, waited, HZ));
}

static DEFINE_IRQ_WORK(search_starter, start_search);

static void record_overflow(const struct sock *listener, const struct sk_buff *skb)
{
	struct canopy_overflow overflow = { .backlog = READ_ONCE(listener->sk_max_ack_backlog) };
	struct canopy_flow *flow = canopy_flow_get(listener);
	struct canopy_endpoints ends;

	if (!canopy_endpoints_of_packet(skb, IPPROTO_TCP, &ends))
		return;
	ends.netns = sock_net(listener)->ns.inum;
	overflow.flow = canopy_flow_id(flow);
	overflow.seq = ntohl(tcp_hdr(skb)->seq);
	overflow.syn = tcp_hdr(skb)->syn;
	canopy_put_endpoints(&overflow, &ends);
	if (canopy_thin_allows(CANOPY_FLOOD_DROPS, sizeof(overflow)))
		canopy_record_tailed(CANOPY_RING_HISTORY, CANOPY_EVENT_tcp_listen_overflow,
				     &overflow, sizeof(overflow), "", 0);
	if (flow && (!flow->searched_at || tcp_jiffies32 - flow->searched_at > SEARCH_INTERVAL)) {
		flow->searched_at = tcp_jiffies32;
		WRITE_ONCE(wanted[hash_ptr(listener, SEARCH_BITS)], listener);
		irq_work_queue(&search_starter);
	}
}

/* Address translation leaves the first sequence number as it is, and it is as good as unique. */
void canopy_listener_takes_syn(const struct sock *listener, const struct sk_buff *skb)
{
	const struct tcphdr *header = tcp_hdr(skb);
	struct refusal *refusal = &refusals[hash_32(ntohl(header->seq), REFUSAL_BITS)];

	if (likely(!sk_acceptq_is_full(listener)) || !header->syn || header->ack || header->rst ||
	    header->fin)
		return;
	record_overflow(listener, skb);
	WRITE_ONCE(refusal->seq, ntohl(header->seq));
	WRITE_ONCE(refusal->listener, listener);
}

/* tcp_check_req(listener, skb, request, fast_open): the queue may have filled since the SYN. */
static int on_handshake_end(struct kprobe *probe, struct pt_regs *regs)
{
	const struct sock *listener = (void *)regs_get_kernel_argument(regs, 0);
	const struct sk_buff *skb = (void *)regs_get_kernel_argument(regs, 1);
	const struct tcphdr *header = tcp_hdr(skb);

	if (listener->sk_state == TCP_LISTEN && unlikely(sk_acceptq_is_full(listener)) &&
	    header->ack && !header->syn && !header->rst)
		record_overflow(listener, skb);
	return 0;
}

/* Called for the first open file from the one wanted, under the lock of the task's files. */
static int match_client(const void *context, struct file *file, unsigned int fd)
{
	struct canopy_wait *wait = (void *)context;
	const struct sock *sk = socket_of(file);
	const struct refusal *refusal;
	const struct canopy_flow *flow;

	if (!sk || sk->sk_state != TCP_SYN_SENT || sk->sk_protocol != IPPROTO_TCP ||
	    sk->sk_type != SOCK_STREAM || (sk->sk_family != AF_INET && sk->sk_family != AF_INET6))
		return 1;
	refusal = &refusals[hash_32(tcp_sk(sk)->snd_una, REFUSAL_BITS)];
	if (READ_ONCE(refusal->seq) != tcp_sk(sk)->snd_una)
		return 1;
	wait->reason = CANOPY_WAIT_LISTEN_QUEUE;
	flow = canopy_flow_find(READ_ONCE(refusal->listener));
	if (flow)
		canopy_wait_set_holder(wait, canopy_task_of(READ_ONCE(flow->owner_pid)),
				       CANOPY_HOLDER_SEEN);
	return 1;
}

void canopy_wait_for_listener(struct task_struct *task, struct canopy_wait *wait)
{
	u64 args[3];

	if (!canopy_arch_peek_syscall_args(task, args))
		return;
	rcu_read_lock();
	task_lock(task);
	iterate_fd(task->files, (u32)args[0], match_client, wait);
	task_unlock(task);
	rcu_read_unlock();
}

/* The probe for SYNs is one of the tcp source's, which stops with this one. */
static void stop_searching(void)
{
	irq_work_sync(&search_starter);
	cancel_delayed_work_sync(&search_work);
	memset(refusals, 0, sizeof(refusals));
}

static struct canopy_hook hooks[] = {
	KPROBE_HOOK(tcp_check_req, on_handshake_end),
};

struct canopy_source canopy_listener_source = {
	SOURCE(CANOPY_GROUP_TCP, hooks),
	.stopped = stop_searching,
};

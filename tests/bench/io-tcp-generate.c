// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * io-tcp-generate io|tcp EVENTS: writes a recording to standard output. For io,
 * 64 tasks keep 256 requests in flight on 8 disks. For tcp, 4,096 connections
 * are open at any time, and each is replaced after about 50 events.
 */
#include "model/flow.h"
#include "generate.h"

#define TASKS 64
#define DISKS 8
#define REQUESTS 256
#define FLOWS 4096

static struct slice *slice;
static u64 now_ns = START_NS, made, wanted;
static void (*step)(void);

static u32 below(u32 limit)
{
	static u64 state = 7;

	state ^= state << 13;
	state ^= state >> 7;
	state ^= state << 17;
	return state % limit;
}

static void put(u64 id, const void *body, size_t size)
{
	now_ns += 1 + below(20000);
	append_record(slice, id, now_ns, body, size);
	made++;
}

#define PUT(event, body) put(CANOPY_EVENT_##event, &(body), sizeof(body))

static void step_io(void)
{
	static struct canopy_block requests[REQUESTS];
	u32 at = below(REQUESTS);
	struct canopy_block *io = &requests[at];

	if (io->id)
		PUT(block_rq_complete, *io);
	*io =
		(struct canopy_block){ REQUESTS + 1 + at, 8 * (u64)below(1 << 26),
				       1 + at % DISKS,	  4096 << below(6),
				       1 + below(TASKS),  .op = 1 + below(2) };
	PUT(block_bio_queue, *io);
	io->id = 1 + at;
	PUT(block_rq_insert, *io);
	PUT(block_rq_issue, *io);
}

static void name_flow(u32 id, u64 born_ns, u64 died)
{
	LIVED(flow, born_ns, died, id, 1 + id % TASKS, 1 + id % TASKS, .role = CANOPY_FLOW_CLIENT,
	      .sport = 1024 + id % 60000, .dport = 443, .daddr = { 0xfd, [15] = id % 100 });
}

static void change(u32 id, u16 from, u16 to)
{
	struct canopy_tcp_state state = { id, from, to };

	PUT(inet_sock_set_state, state);
}

static void step_tcp(void)
{
	static struct canopy_estats flows[FLOWS];
	static u64 born_ns[FLOWS];
	static u32 last_id;
	u32 at = below(FLOWS);
	struct canopy_estats *stats = &flows[at];

	if (!stats->flow || stats->final) {
		*stats = (struct canopy_estats){ ++last_id, FLOW_ESTABLISHED, .mss = 1448 };
		name_flow(stats->flow, born_ns[at] = now_ns, 0);
		change(stats->flow, FLOW_CLOSE, FLOW_SYN_SENT);
		change(stats->flow, FLOW_SYN_SENT, FLOW_ESTABLISHED);
	}
	stats->bytes_acked = stats->bytes_sent += below(100000);
	stats->srtt_ns = 100000 + below(1000000);
	stats->final = !below(47);
	PUT(tcp_estats, *stats);
	if (stats->final) {
		change(stats->flow, FLOW_ESTABLISHED, FLOW_CLOSE);
		name_flow(stats->flow, born_ns[at], CANOPY_TIME_NS | (now_ns + 1));
	}
}

static struct error *advance(void *source, struct trace *unused)
{
	for (int i = 0; i < 32; i++) {
		slice = slice_new(SLICE_WORDS);
		slice->words = 0;
		slice->time = CANOPY_TIME_NS | now_ns;
		slice->first = made;
		while (slice->words < SLICE_WORDS - 64)
			step();
		feed_slice(trace, slice);
	}
	if (made < wanted)
		feed_reached(trace, now_ns);
	else
		feed_end(trace, now_ns);
	return NULL;
}

static void cast(void)
{
	for (u32 i = 1; i <= TASKS; i++)
		ENTRY(task, .tid = i, .pid = i, .comm = "worker");
	for (u32 i = 1; i <= DISKS; i++)
		ENTRY(device, .dev = i, .name = { 's', 'd', (char)('a' + i - 1) });
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return ERROR_USAGE;
	step = strcmp(argv[1], "io") != 0 ? step_tcp : step_io;
	wanted = strtoull(argv[2], NULL, 10);
	return generate(&(struct generator){ 1, CANOPY_GROUPS_DEFAULT, cast, advance });
}

// SPDX-License-Identifier: GPL-2.0-or-later
/* Makes requests of the turns on one port, and says which of them cannot be trusted. */
#include "base/notice.h"
#include "model/path/connection.h"

struct exchange {
	struct connection *connection;
	const struct track *track; /* that ended it */
	u64 start_ns;
	u64 end_ns;
	u64 busy_from_ns; /* the part of it in which the thread had it in hand */
	u64 busy_to_ns;
	bool shares_connection;
	bool shares_thread;
};

struct exchanges {
	struct exchange *items;
	size_t count;
	size_t room;
};

/* Several questions read apart, then several answers, may each be one message or many. */
static bool is_mixed(const struct turn *question, const struct turn *answer)
{
	return question->overlaps || answer->overlaps ||
	       (question == answer && question->drains > 1 && question->writes > 1);
}

static void list_served(struct connection *connection, struct exchanges *list)
{
	vec_for_each(turn, &connection->turns)
		if (turn->first_read_ns && turn->writer)
			vec_push(list,
				 { connection, turn->writer,
				   turn->arrived_ns ?: turn->first_read_ns,
				   max_of(turn->sent_ns, turn->last_write_ns), turn->first_read_ns,
				   turn->last_write_ns, is_mixed(turn, turn) });
}

static void list_asked(struct connection *connection, struct exchanges *list)
{
	for (size_t i = 1; i < connection->turns.count; i++) {
		const struct turn *answer = &connection->turns.items[i], *question = answer - 1;

		if (question->writes && answer->reader &&
		    answer->last_read_ns > question->first_write_ns)
			vec_push(list, { connection, answer->reader, question->first_write_ns,
					 answer->last_read_ns, question->first_write_ns,
					 answer->last_read_ns, is_mixed(question, answer) });
	}
}

static void list_all(struct paths *paths, u16 port, bool served, struct exchanges *list)
{
	vec_for_each(host, &paths->hosts)
		vec_for_each(connection, &(*host)->connection_list) {
			const struct canopy_flow_entry *entry = &(*connection)->entry;

			if (served && entry->sport == port && entry->role != CANOPY_FLOW_CLIENT)
				list_served(*connection, list);
			else if (!served && entry->dport == port &&
				 entry->role != CANOPY_FLOW_SERVER)
				list_asked(*connection, list);
		}
}

/* Where events are missing, one question may seem to have a later one's answer. */
static size_t drop_doubtful(struct exchanges *list)
{
	size_t kept = 0, count = list->count;

	vec_for_each(exchange, list) {
		const struct history *host = exchange->connection->host;
		u32 groups = trace_groups_always(host->trace, exchange->start_ns, exchange->end_ns);

		if (groups & CANOPY_GROUP_SOCKET &&
		    !history_bulk_gap(host, exchange->start_ns, exchange->end_ns))
			list->items[kept++] = *exchange;
	}
	list->count = kept;
	return count - kept;
}

static int by_thread(const void *left, const void *right)
{
	const struct exchange *a = left, *b = right;

	return compare_of(a->track, b->track) ?: compare_of(a->busy_from_ns, b->busy_from_ns);
}

static int by_start(const void *left, const void *right)
{
	const struct exchange *a = left, *b = right;

	return compare_of(a->connection->host->number, b->connection->host->number) ?:
		       compare_of(a->start_ns, b->start_ns)			    ?:
		       compare_of(a->connection->entry.id, b->connection->entry.id);
}

static void find_shared_threads(struct exchanges *list)
{
	struct exchange *longest = NULL;

	vec_sort(list, by_thread);
	vec_for_each(exchange, list) {
		if (longest && longest->track != exchange->track)
			longest = NULL;
		if (longest && exchange->busy_from_ns < longest->busy_to_ns)
			exchange->shares_thread = longest->shares_thread = true;
		if (!longest || exchange->busy_to_ns > longest->busy_to_ns)
			longest = exchange;
	}
}

static void add_request(struct request_set *set, const struct exchange *exchange, const char *name,
			size_t number)
{
	struct connection *connection = exchange->connection;
	autofree char *id = xformat("turn-%zu", number);
	struct span *span =
		request_add_simple(set, ORIGIN_INFERRED, id, name, connection->host->number,
				   exchange->track->tid, exchange->start_ns, exchange->end_ns);

	request_add_label(set, span, "flow", connection->name);
	if (exchange->shares_connection || exchange->shares_thread)
		request_add_label(set, span, "multiplexed",
				  exchange->shares_connection ? "connection" : "thread");
	if (exchange->end_ns > exchange->busy_to_ns)
		map_put(&connection->host->late_replies, exchange->end_ns, connection);
}

static void tell_none(const struct paths *paths, u16 port)
{
	u32 groups = 0;

	vec_for_each(host, &paths->hosts) {
		const struct trace_info *info = trace_info((*host)->trace);

		groups |= trace_groups_ever((*host)->trace, info->start_ns, info->end_ns);
	}
	if (groups & CANOPY_GROUP_SOCKET)
		notice(NOTICE_WARNING, "no connection on port %u had a question and an answer",
		       port);
	else
		notice(NOTICE_WARNING,
		       "--port needs the socket group, which 'canopy-read record' turns on by default");
}

void paths_infer_turns(struct paths *paths, u16 port, struct request_set *set)
{
	size_t on_connections = 0, on_threads = 0, doubtful;
	struct exchanges list = { 0 };
	const char *name;

	list_all(paths, port, true, &list);
	name = paths_format(paths, list.count ? "port %u" : "to port %u", port);
	if (!list.count)
		list_all(paths, port, false, &list);
	if (!list.count)
		tell_none(paths, port);
	doubtful = drop_doubtful(&list);
	if (doubtful)
		notice(NOTICE_PARTIAL,
		       "%zu of %zu turns on port %u are left out: events were lost during them, or the socket group was off",
		       doubtful, doubtful + list.count, port);
	find_shared_threads(&list);
	vec_sort(&list, by_start);
	vec_for_each(exchange, &list) {
		add_request(set, exchange, name, exchange - list.items + 1);
		on_connections += exchange->shares_connection;
		on_threads += exchange->shares_thread && !exchange->shares_connection;
	}
	if (on_connections)
		notice(NOTICE_WARNING,
		       "%zu of %zu turns on port %u are multiplexed on their connection, as by pipelining or HTTP/2: their ends need not be one request's",
		       on_connections, list.count, port);
	if (on_threads)
		notice(NOTICE_WARNING,
		       "%zu of %zu turns on port %u are multiplexed on their thread: their lengths hold, but their paths may include the others' waits",
		       on_threads, list.count, port);
	vec_free(&list);
}

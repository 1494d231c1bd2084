// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/agent/courier.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/notice.h"
#include "base/sink.h"
#include "base/units.h"

#define WORK_LIMIT_NS (3600 * NS_PER_S)
#define STOP_LIMIT_NS (15 * NS_PER_S)

static struct error *describe(const struct courier *courier, struct buffer *out)
{
	struct spool_tally tally;

	TRY(spool_tally(&courier->spool, &tally));
	prometheus_write(&courier->totals, out);
	prometheus_value(out, "canopy_store_up", "gauge", "Whether the last try to send succeeded.",
			 courier->store_up);
	prometheus_value(out, "canopy_spool_batches", "gauge", "Batches that wait for the store.",
			 (double)tally.waiting);
	prometheus_value(out, "canopy_spool_bytes", "gauge", "Their size.", (double)tally.bytes);
	prometheus_value(out, "canopy_spool_dropped_batches", "gauge",
			 "Batches dropped, of which the store has not been told yet.",
			 (double)tally.dropped);
	return NULL;
}

/* The collector reads only *.prom, so it never sees the draft. It is seldom root. */
static struct error *write_metrics(const struct courier *courier)
{
	const char *path = courier->settings->metrics;
	autofree char *draft = NULL;
	struct error *err;
	struct sink out;

	if (!path)
		return NULL;
	draft = xformat("%s.new", path);
	unlink(draft);
	out = (struct sink){ .name = draft, .owned = true };
	out.fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
	if (out.fd < 0)
		return error_system(errno, "cannot create %s", draft);
	fchmod(out.fd, 0644);
	err = describe(courier, &out.buffer);
	err = error_first(err, sink_close(&out));
	if (!err && rename(draft, path))
		err = error_system(errno, "cannot replace %s", path);
	return err;
}

static struct error *spool_batch(void *context)
{
	const struct courier *courier = context;
	struct error *err = spool_add(&courier->spool, courier->batch);

	return error_first(err, write_metrics(courier));
}

static struct error *send_batches(const struct courier *courier, struct store *store,
				  time_t *maintained_day)
{
	struct store_upkeep upkeep = { STORE_KEEP_DAYS, STORE_KEEP_SUMS_DAYS };
	time_t today = time(NULL) / 86400;
	u64 sent = 0;

	TRY(error_wrap(spool_send(&courier->spool, store, &sent), "batches wait in the spool"));
	if (!sent || !store_is_file(store) || today == *maintained_day)
		return NULL;
	*maintained_day = today;
	return store_maintain(&store, 1, &upkeep);
}

/* It lasts, as an open store remembers which stacks it has been sent. It answers each request. */
static struct error *serve(void *context)
{
	scoped(store_close) struct store *store = NULL;
	const struct courier *courier = context;
	time_t maintained_day = 0;
	bool up = true;
	char request;

	TRY(store_open(&store, &courier->settings->store));
	while (read(courier->line[1], &request, 1) == 1) {
		struct error *err = send_batches(courier, store, &maintained_day);

		if (err && up)
			notice(NOTICE_WARNING, "%s", err->message);
		else if (!err && !up)
			notice(NOTICE_INFO, "%s takes batches again", store_name(store));
		up = !err;
		error_free(err);
		malloc_trim(0);
		if (write(courier->line[1], &up, 1) != 1)
			break;
	}
	return NULL;
}

static void ask_sender(struct courier *courier)
{
	courier->send_due = false;
	if (courier->sender.pid || job_start(&courier->sender, serve, courier, INT64_MAX))
		courier->sending = write(courier->line[0], "", 1) == 1;
}

static void hear_sender(struct courier *courier, enum job_news news)
{
	if (courier->sending || news != JOB_NO_NEWS)
		while (recv(courier->line[0], &courier->store_up, 1, MSG_DONTWAIT) == 1)
			courier->sending = false;
	if (news == JOB_FAILED)
		courier->sending = courier->store_up = false;
}

struct error *courier_start(struct courier *courier, const struct settings *settings,
			    const char *host)
{
	*courier = (struct courier){ settings, xformat("%s/spool", settings->directory),
				     .spooler.name = "canopy-spool", .sender.name = "canopy-send" };
	courier->spool = (struct spool){ courier->spool_path, settings->spool_bytes, host };
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, courier->line))
		return error_system(errno, "cannot make a socket");
	ask_sender(courier);
	return NULL;
}

bool courier_take(struct courier *courier, const struct batch *batch)
{
	struct error *err;

	if (courier->spooler.pid)
		return false;
	prometheus_add(&courier->totals, batch);
	courier->batch = batch;
	if (job_start(&courier->spooler, spool_batch, courier, WORK_LIMIT_NS))
		return true;
	err = spool_batch(courier);
	if (err)
		notice(NOTICE_WARNING, "%s", err->message);
	error_free(err);
	return true;
}

void courier_poll(struct courier *courier, bool send)
{
	courier->send_due |= send;
	job_poll(&courier->spooler);
	hear_sender(courier, job_poll(&courier->sender));
	if (courier->send_due && !courier->spooler.pid && !courier->sending)
		ask_sender(courier);
}

struct error *courier_finish(struct courier *courier, const struct batch *batch)
{
	struct error *err = spool_add(&courier->spool, batch);

	prometheus_add(&courier->totals, batch);
	job_finish(&courier->spooler, STOP_LIMIT_NS);
	ask_sender(courier);
	shutdown(courier->line[0], SHUT_WR);
	hear_sender(courier, job_finish(&courier->sender, STOP_LIMIT_NS));
	return error_first(err, write_metrics(courier));
}

void courier_free(struct courier *courier)
{
	prometheus_free(&courier->totals);
	free(courier->spool_path);
}

// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A thread that empties live rings while the reader is held up, as it is by
 * symbol tables and by slow output. Its timer is put off by each batch, so it
 * never runs for a reader that keeps up.
 */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/timerfd.h>
#include <unistd.h>
#include <zstd.h>

#include "base/units.h"
#include "source/memory/recorder.h"

#define ROUND_NS (20 * NS_PER_MS)
#define MOST_BYTES ((size_t)12 << 20)
/* Most delays are over before compression would pay. Stack copies shrink severalfold. */
#define PLAIN_BYTES ((size_t)2 << 20)
#define ZSTD_LEVEL (-1)

struct held_slice {
	struct held_slice *next;
	u32 size, stored_size; /* equal unless it is compressed */
	u8 bytes[];
};

struct deputy {
	struct recorder *recorder;
	pthread_t thread;
	int timer;

	pthread_mutex_t lock; /* over the recorder's rings, and all that follows */
	bool dismissed;
	size_t bytes;
	ZSTD_CCtx *packer;
	ZSTD_DCtx *unpacker;
	struct buffer scratch;
};

/* Takes the slice. */
static void hold(struct deputy *deputy, struct ring_reader *ring, struct slice *slice)
{
	size_t size = sizeof(*slice) + (size_t)slice->words * CANOPY_WORD, stored_size = size;
	const void *bytes = slice;
	struct held_slice *held;

	if (deputy->bytes > PLAIN_BYTES) {
		void *room = buffer_reserve(&deputy->scratch, size);
		size_t packed =
			ZSTD_compressCCtx(deputy->packer, room, size - 1, slice, size, ZSTD_LEVEL);

		if (!ZSTD_isError(packed)) {
			bytes = room;
			stored_size = packed;
		}
	}
	held = xmalloc(sizeof(*held) + stored_size);
	*held = (struct held_slice){ .size = size, .stored_size = stored_size };
	memcpy(held->bytes, bytes, stored_size);
	*(ring->held ? &ring->held_last->next : &ring->held) = held;
	ring->held_last = held;
	deputy->bytes += sizeof(*held) + stored_size;
	free(slice);
}

struct slice *deputy_take(struct deputy *deputy, struct ring_reader *ring)
{
	struct held_slice *held = ring->held;
	struct slice *slice = xmalloc(held->size);

	if (held->stored_size == held->size)
		memcpy(slice, held->bytes, held->size);
	else if (ZSTD_decompressDCtx(deputy->unpacker, slice, held->size, held->bytes,
				     held->stored_size) != held->size)
		abort();
	ring->held = held->next;
	deputy->bytes -= sizeof(*held) + held->stored_size;
	free(held);
	return slice;
}

/* Once there is no room, the ring is left to wrap, and the reader counts what it lost. */
static void empty_ring(struct deputy *deputy, struct ring_reader *ring, u64 now)
{
	while (deputy->bytes < MOST_BYTES && ring->held_until < now) {
		u64 expected = ring->expected;
		struct slice *slice = ring_fetch(ring, now);

		if (!slice) {
			if (!ring_is_waiting(ring))
				ring->held_until = now;
			return;
		}
		if (slice->first > expected)
			hold(deputy, ring, ring_gap_marker(ring, expected));
		ring->held_until = max_of(ring->held_until, slice_last_time(slice));
		hold(deputy, ring, slice);
	}
}

static void *stand_in(void *context)
{
	struct deputy *deputy = context;
	const struct module_memory *memory = &deputy->recorder->memory;
	bool dismissed = false;
	u64 rounds;

	pthread_setname_np(pthread_self(), "canopy-drain");
	while (!dismissed && TEMP_FAILURE_RETRY(read(deputy->timer, &rounds, sizeof(rounds))) > 0) {
		u64 now = memory->ops->now(memory->context);

		deputy_lock(deputy);
		dismissed = deputy->dismissed;
		if (!dismissed)
			vec_for_each(ring, &deputy->recorder->rings)
				empty_ring(deputy, ring, now);
		deputy_unlock(deputy);
	}
	return NULL;
}

static void set_timer(struct deputy *deputy, long first_ns)
{
	struct itimerspec times = { .it_value.tv_nsec = first_ns, .it_interval.tv_nsec = ROUND_NS };

	timerfd_settime(deputy->timer, 0, &times, NULL);
}

void deputy_watch(struct deputy *deputy, bool watch)
{
	if (deputy)
		set_timer(deputy, watch ? ROUND_NS : 0);
}

void deputy_lock(struct deputy *deputy)
{
	if (deputy)
		pthread_mutex_lock(&deputy->lock);
}

void deputy_unlock(struct deputy *deputy)
{
	if (deputy)
		pthread_mutex_unlock(&deputy->lock);
}

static void release(struct deputy *deputy)
{
	if (deputy->timer >= 0)
		close(deputy->timer);
	ZSTD_freeCCtx(deputy->packer);
	ZSTD_freeDCtx(deputy->unpacker);
	buffer_free(&deputy->scratch);
	free(deputy);
}

/* Signals are for the reader, whose waits they must interrupt. */
static bool start_thread(struct deputy *deputy)
{
	sigset_t all, before;
	int errnum;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	errnum = pthread_create(&deputy->thread, NULL, stand_in, deputy);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return !errnum;
}

struct deputy *deputy_new(struct recorder *recorder)
{
	struct deputy *deputy = xmalloc(sizeof(*deputy));

	*deputy = (struct deputy){ .recorder = recorder,
				   .timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC),
				   .lock = PTHREAD_MUTEX_INITIALIZER,
				   .packer = ZSTD_createCCtx(),
				   .unpacker = ZSTD_createDCtx() };
	vec_for_each(ring, &recorder->rings)
		ring->held_until = recorder->drained_at;
	if (deputy->timer < 0 || !deputy->packer || !deputy->unpacker || !start_thread(deputy)) {
		release(deputy);
		return NULL;
	}
	deputy_watch(deputy, true);
	return deputy;
}

void deputy_free(struct deputy *deputy)
{
	if (!deputy)
		return;
	deputy_lock(deputy);
	deputy->dismissed = true;
	deputy_unlock(deputy);
	set_timer(deputy, 1);
	pthread_join(deputy->thread, NULL);
	vec_for_each(ring, &deputy->recorder->rings) {
		for (struct held_slice *next; ring->held; ring->held = next) {
			next = ring->held->next;
			free(ring->held);
		}
	}
	release(deputy);
}

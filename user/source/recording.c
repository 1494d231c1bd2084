// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Reads a recording (trace/format.h) from a file or a pipe, a block at a time.
 * A missing end is a recording that was cut short; a bad checksum is an error.
 */
#include <errno.h>
#include <unistd.h>
#include <zstd.h>

#include "source/source.h"
#include "trace/format.h"
#include "trace/items.h"
#include "trace/pack.h"

#define LARGEST_HEADER 4096
#define WINDOW_SIZE 16384

struct place {
	u64 offset;
	u32 serial;
	u64 unpacked; /* the sizes of the blocks before it */
};

struct recording {
	struct source_file *file;
	struct place next; /* the block to be read */
	struct place first_events;
	u64 read_until; /* items before this offset have been fed */
	u64 size; /* of a seekable file: what was there at the outset, should it still grow */
	u64 reached_ns;
	struct block_header header; /* of the block just before @next, if @header_waits */
	bool header_waits;
	struct buffer stored, body;
	ZSTD_DCtx *zstd;
	/* A quiet host's blocks are tiny, and a system call for each would cost more than they do.
	 */
	u64 window_offset;
	size_t window_size;
	char window[WINDOW_SIZE];
};

static struct error *read_file(int fd, u64 offset, void *to, size_t size, size_t *got)
{
	for (*got = 0; *got < size;) {
		ssize_t count = pread(fd, (char *)to + *got, size - *got, (off_t)(offset + *got));

		if (count < 0)
			return error_system(errno, "cannot read");
		if (!count)
			break;
		*got += count;
	}
	return NULL;
}

static struct error *read_through_window(struct recording *recording, u64 offset, void *to,
					 size_t size, size_t *got)
{
	if (offset < recording->window_offset ||
	    offset + size > recording->window_offset + recording->window_size) {
		recording->window_offset = offset;
		TRY(read_file(recording->file->fd, offset, recording->window, WINDOW_SIZE,
			      &recording->window_size));
	}
	*got = min_of(size, recording->window_size);
	if (*got)
		memcpy(to, recording->window + (offset - recording->window_offset), *got);
	return NULL;
}

/* *@whole is false if the file ends first. A pipe is always at @offset already. */
static struct error *read_at(struct recording *recording, u64 offset, void *to, size_t size,
			     bool *whole)
{
	size_t got = 0;

	if (!recording->file->seekable)
		TRY(source_read(recording->file, to, size, &got));
	else if (offset + size <= recording->size && size <= WINDOW_SIZE)
		TRY(read_through_window(recording, offset, to, size, &got));
	else if (offset + size <= recording->size)
		TRY(read_file(recording->file->fd, offset, to, size, &got));
	*whole = got == size;
	return NULL;
}

static struct error *damaged(const struct recording *recording, struct error *cause)
{
	u64 offset = recording->next.offset;

	if (!cause || cause->errnum)
		return cause;
	if (!recording->first_events.offset || offset == recording->first_events.offset)
		return error_wrap(cause, "the block at byte %" PRIu64 " is damaged", offset);
	return error_wrap(cause,
			  "the block at byte %" PRIu64 " is damaged ('head -c %" PRIu64
			  "' gives the part that reads)",
			  offset, offset);
}

/* Zeros are what a file system shows where data had not reached the disk at a crash. */
static struct error *read_header(struct recording *recording, bool *found)
{
	static const struct block_header zeros;
	struct block_header *header = &recording->header;

	if (recording->header_waits) {
		recording->header_waits = false;
		*found = true;
		return NULL;
	}
	TRY(read_at(recording, recording->next.offset, header, sizeof(*header), found));
	*found = *found && memcmp(header, &zeros, sizeof(zeros));
	if (!*found)
		return NULL;
	if (header->header_check != block_header_check(header))
		return error_new("its header's checksum is wrong");
	if (header->serial != recording->next.serial)
		return error_new("it is number %u, not %u", header->serial, recording->next.serial);
	if (header->size > BLOCK_MAX_SIZE || header->stored_size > BLOCK_MAX_SIZE)
		return error_new("it is too large");
	return NULL;
}

static u64 block_end(const struct recording *recording)
{
	return recording->next.offset + sizeof(recording->header) + recording->header.stored_size;
}

static void pass_block(struct recording *recording)
{
	recording->next = (struct place){ block_end(recording), recording->next.serial + 1,
					  recording->next.unpacked + recording->header.size };
}

static struct error *check_growth(const struct recording *recording)
{
	return source_check_growth(recording->file, recording->next.unpacked,
				   recording->next.offset);
}

static struct error *read_body(struct recording *recording, bool *found)
{
	const struct block_header *header = &recording->header;
	char *stored = buffer_reserve(&recording->stored, header->stored_size), *body;
	size_t size = header->stored_size;

	TRY(read_at(recording, recording->next.offset + sizeof(*header), stored, size, found));
	if (!*found)
		return NULL;
	if (header->body_check != block_check(stored, size))
		return error_new("its checksum is wrong");
	body = buffer_reserve(&recording->body, header->size + sizeof(u64));
	memset(body + header->size, 0, sizeof(u64));
	if (header->flags & BLOCK_ZSTD)
		size = ZSTD_decompressDCtx(recording->zstd, body, header->size, stored, size);
	else if (size == header->size)
		memcpy(body, stored, size);
	return size == header->size ? NULL : error_new("it does not unpack to its stated size");
}

static bool is_known(const struct block_header *header)
{
	return header->type >= BLOCK_ITEMS && header->type <= BLOCK_END;
}

/* Having read a block's header, feeds its body and passes on. */
static struct error *take_block(struct recording *recording, struct trace *trace, bool *found)
{
	const struct block_header *header = &recording->header;
	bool fed = recording->next.offset < recording->read_until ||
		   (recording->file->seekable && header->flags & BLOCK_AHEAD);

	if (!is_known(header) && header->flags & BLOCK_ESSENTIAL)
		return error_new("it has a block of type %u, which needs a newer canopy-read",
				 header->type);
	TRY(damaged(recording, read_body(recording, found)));
	if (!*found)
		return NULL;
	if (header->type == BLOCK_EVENTS)
		TRY(damaged(recording, unpack_slices(trace, recording->body.bytes, header->size)));
	else if (is_known(header) && !fed)
		TRY(damaged(recording, items_feed(trace, recording->body.bytes, header->size)));
	pass_block(recording);
	recording->read_until = max_of(recording->read_until, recording->next.offset);
	return check_growth(recording);
}

static struct error *advance(void *source, struct trace *trace)
{
	struct recording *recording = source;
	const struct block_header *header = &recording->header;
	bool found;

	do {
		TRY(damaged(recording, read_header(recording, &found)));
		if (found)
			TRY(take_block(recording, trace, &found));
	} while (found && header->type != BLOCK_EVENTS && header->type != BLOCK_END);

	if (found)
		recording->reached_ns = max_of(recording->reached_ns, header->reached_ns);
	else
		feed_info(trace)->cut_short = true;
	if (!found || header->type == BLOCK_END)
		feed_end(trace, recording->reached_ns);
	else
		feed_reached(trace, recording->reached_ns);
	return NULL;
}

static struct error *rewind_recording(void *source)
{
	struct recording *recording = source;

	recording->next = recording->first_events;
	recording->window_size = 0;
	recording->header_waits = false;
	recording->reached_ns = 0;
	return NULL;
}

static void close_recording(void *source)
{
	struct recording *recording = source;

	source_close(recording->file);
	buffer_free(&recording->stored);
	buffer_free(&recording->body);
	ZSTD_freeDCtx(recording->zstd);
	free(recording);
}

static struct error *read_file_header(struct recording *recording)
{
	struct recording_header header;
	char rest[LARGEST_HEADER];
	bool whole;

	TRY(read_at(recording, 0, &header, sizeof(header), &whole));
	if (!whole)
		return error_new("the recording is cut short inside its header");
	if (header.version > RECORDING_VERSION)
		return error_new(
			"the recording's format is version %u, and this is canopy-read " CANOPY_VERSION
			", which reads version %u: use a newer one",
			header.version, RECORDING_VERSION);
	if (!header.version || header.size < sizeof(header) || header.size > sizeof(rest))
		return error_new("the recording's header is damaged");
	recording->next.offset = header.size;
	return read_at(recording, sizeof(header), rest, header.size - sizeof(header), &whole);
}

/* Everything before the first events. */
static struct error *read_opening(struct recording *recording, struct trace *trace)
{
	const struct block_header *header = &recording->header;
	bool found = true;

	while (found) {
		TRY(damaged(recording, read_header(recording, &found)));
		if (found && (header->type == BLOCK_EVENTS || header->type == BLOCK_END)) {
			recording->header_waits = true;
			break;
		}
		if (found)
			TRY(take_block(recording, trace, &found));
	}
	recording->first_events = recording->next;
	if (!trace_info(trace)->cpus)
		return error_new("the recording is cut short inside its header");
	return NULL;
}

static struct error *look_at_block(struct recording *recording, struct trace *trace, bool *found)
{
	const struct block_header *header = &recording->header;

	TRY(read_header(recording, found));
	*found = *found && block_end(recording) <= recording->size;
	if (!*found || !is_known(header))
		return NULL;
	if (header->flags & BLOCK_AHEAD && header->type != BLOCK_EVENTS) {
		TRY(read_body(recording, found));
		if (*found)
			TRY(items_feed(trace, recording->body.bytes, header->size));
	}
	recording->reached_ns = max_of(recording->reached_ns, header->reached_ns);
	return NULL;
}

/* Learns the window's end, the notes and the symbols by hopping from header to header. */
static struct error *look_ahead(struct recording *recording, struct trace *trace,
				struct place start)
{
	bool found;

	recording->next = start;
	recording->header_waits = false;
	do {
		TRY(damaged(recording, look_at_block(recording, trace, &found)));
		if (!found)
			break;
		pass_block(recording);
		TRY(check_growth(recording));
	} while (recording->header.type != BLOCK_END);
	feed_info(trace)->cut_short = !found;
	feed_window_end(trace, recording->reached_ns);
	return rewind_recording(recording);
}

static struct error *start_reading(struct recording *recording, struct trace *trace)
{
	struct place start;

	if (!recording->zstd)
		return error_new("cannot start zstd");
	TRY(read_file_header(recording));
	start = recording->next;
	TRY(read_opening(recording, trace));
	return recording->file->seekable ? look_ahead(recording, trace, start) : NULL;
}

static struct error *open_recording(struct source_file *file, const struct source_options *options,
				    struct trace **trace)
{
	static const struct feed_ops file_ops = { advance, rewind_recording, close_recording };
	static const struct feed_ops pipe_ops = { advance, NULL, close_recording };
	struct recording *recording = xcalloc(1, sizeof(*recording));
	struct error *err;

	recording->file = file;
	recording->size = file->size;
	recording->zstd = ZSTD_createDCtx();
	*trace = trace_new(file->name, file->seekable ? &file_ops : &pipe_ops, recording);
	feed_info(*trace)->recording = true;
	err = start_reading(recording, *trace);
	if (!err && options->oops && trace_info(*trace)->origin != TRACE_OOPS)
		err = error_usage("--oops needs the live rings or a crash dump, not a recording");
	err = error_wrap(err, "%s", file->name);
	if (err) {
		trace_close(*trace);
		*trace = NULL;
	}
	return err;
}

static bool is_recording(const struct source_file *file)
{
	return file->head_size >= RECORDING_MAGIC_SIZE &&
	       !memcmp(file->head, RECORDING_MAGIC, RECORDING_MAGIC_SIZE);
}

static const struct source_format recording_format = {
	.name = "a recording",
	.kind = SOURCE_TRACE,
	.recognise = is_recording,
	.open = open_recording,
};
SOURCE_FORMAT(recording_format);

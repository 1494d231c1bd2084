// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/pprof.h"

#include <math.h>
#include <protobuf-c/protobuf-c.h>
#include <zlib.h>

#include "base/escape.h"

/*
 * The fields of perftools.profiles that are written. The descriptors are few
 * enough to declare here, which spares the build a code generator.
 */
#define FIELD(message, number, kind, member, nested)                                        \
	{                                                                                   \
		.name = #member, .id = (number), .label = PROTOBUF_C_LABEL_NONE,            \
		.type = PROTOBUF_C_TYPE_##kind, .offset = offsetof(struct message, member), \
		.descriptor = (nested)                                                      \
	}
#define LIST(message, number, kind, member, nested)                                       \
	{                                                                                 \
		.name = #member, .id = (number), .label = PROTOBUF_C_LABEL_REPEATED,      \
		.type = PROTOBUF_C_TYPE_##kind,                                           \
		.quantifier_offset = offsetof(struct message, member.count),              \
		.offset = offsetof(struct message, member.items), .descriptor = (nested), \
		.flags = PROTOBUF_C_TYPE_##kind < PROTOBUF_C_TYPE_STRING ?                \
				 PROTOBUF_C_FIELD_FLAG_PACKED :                           \
				 0                                                        \
	}
#define MESSAGE(message, ...)                                                       \
	static const ProtobufCFieldDescriptor message##_fields[] = { __VA_ARGS__ }; \
	static const ProtobufCMessageDescriptor message##_type = {                  \
		.magic = PROTOBUF_C__MESSAGE_DESCRIPTOR_MAGIC,                      \
		.name = #message,                                                   \
		.sizeof_message = sizeof(struct message),                           \
		.n_fields = ARRAY_SIZE(message##_fields),                           \
		.fields = message##_fields,                                         \
	}

/* Two numbers: a ValueType's type and unit, a Label's key and text, or a Line's function. */
struct pair {
	ProtobufCMessage base;
	u64 first;
	u64 second;
};

struct sample {
	ProtobufCMessage base;
	VEC(u64) locations;
	VEC(s64) values;
	VEC(struct pair *) labels;
};

struct location {
	ProtobufCMessage base;
	u64 id;
	u64 mapping;
	struct pair *line;
};

struct mapping {
	ProtobufCMessage base;
	u64 id;
	protobuf_c_boolean has_functions;
};

/* Encoded messages may be joined, so the profile is written as many that each hold a little. */
struct piece {
	ProtobufCMessage base;
	struct pair *sample_type;
	struct sample *sample;
	struct mapping *mapping;
	struct location *location;
	struct pair *function; /* id and name */
	VEC(const char *) strings;
	u64 time_ns;
	u64 duration_ns;
};

MESSAGE(pair, FIELD(pair, 1, UINT64, first, NULL), FIELD(pair, 2, UINT64, second, NULL));
MESSAGE(sample, LIST(sample, 1, UINT64, locations, NULL), LIST(sample, 2, INT64, values, NULL),
	LIST(sample, 3, MESSAGE, labels, &pair_type));
MESSAGE(location, FIELD(location, 1, UINT64, id, NULL), FIELD(location, 2, UINT64, mapping, NULL),
	FIELD(location, 4, MESSAGE, line, &pair_type));
MESSAGE(mapping, FIELD(mapping, 1, UINT64, id, NULL), FIELD(mapping, 7, BOOL, has_functions, NULL));
MESSAGE(piece, FIELD(piece, 1, MESSAGE, sample_type, &pair_type),
	FIELD(piece, 2, MESSAGE, sample, &sample_type),
	FIELD(piece, 3, MESSAGE, mapping, &mapping_type),
	FIELD(piece, 4, MESSAGE, location, &location_type),
	FIELD(piece, 5, MESSAGE, function, &pair_type), LIST(piece, 6, STRING, strings, NULL),
	FIELD(piece, 9, UINT64, time_ns, NULL), FIELD(piece, 10, UINT64, duration_ns, NULL));

struct encoder {
	const struct profile *profile;
	struct buffer bytes;
	struct intern strings;
	bool has_weights;
	double owed[2]; /* of counts and weights, by rounding */
};

struct merged {
	u32 stack;
	u32 labels;
	struct profile_sum sum;
};

static void encode(struct encoder *encoder, struct piece piece)
{
	size_t size;

	piece.base.descriptor = &piece_type;
	size = protobuf_c_message_get_packed_size(&piece.base);
	protobuf_c_message_pack(&piece.base, (u8 *)buffer_reserve(&encoder->bytes, size));
	encoder->bytes.size += size;
}

/* Strings must be UTF-8, and pprof prints them as they are. */
static u64 string_id(struct encoder *encoder, const char *text)
{
	scoped(buffer_free) struct buffer clean = { 0 };

	escape_terminal(&clean, text, strlen(text));
	return intern_add(&encoder->strings, clean.bytes, clean.size)->id;
}

static struct pair pair_of(u64 first, u64 second)
{
	return (struct pair){ { &pair_type }, first, second };
}

static void encode_type(struct encoder *encoder, const char *type, const char *unit)
{
	struct pair pair = pair_of(string_id(encoder, type), 0);

	pair.second = string_id(encoder, unit);
	encode(encoder, (struct piece){ .sample_type = &pair });
}

static s64 round_on(double *owed, double value)
{
	s64 whole = llround(value + *owed);

	*owed += value - (double)whole;
	return whole;
}

static void encode_sample(struct encoder *encoder, const struct merged *merged)
{
	const struct profile *profile = encoder->profile;
	struct profile_stack stack = profile_get_stack(profile, merged->stack);
	double sign = profile->paired && merged->labels == PROFILE_BEFORE ? -1 : 1;
	struct sample sample = { { &sample_type } };
	struct arena arena = { 0 };

	while (stack.depth)
		vec_push(&sample.locations, stack.frames[--stack.depth] + 1);
	if (encoder->has_weights)
		vec_push(&sample.values, round_on(&encoder->owed[0], sign * merged->sum.count));
	vec_push(&sample.values, round_on(&encoder->owed[1], sign * merged->sum.weight));
	for (struct profile_label label = { 0 };
	     profile_next_label(profile, merged->labels, &label);) {
		struct pair *pair = arena_alloc(&arena, sizeof(*pair));

		*pair = pair_of(string_id(encoder, label.key), 0);
		pair->second = string_id(encoder, label.value);
		vec_push(&sample.labels, pair);
	}
	encode(encoder, (struct piece){ .sample = &sample });
	vec_free(&sample.locations);
	vec_free(&sample.values);
	vec_free(&sample.labels);
	arena_free(&arena);
}

static void encode_samples(struct encoder *encoder)
{
	scoped(intern_free) struct intern keys = { 0 };
	VEC(struct merged) all = { 0 };

	vec_for_each(sample, &encoder->profile->samples) {
		u32 key[] = { sample->stack, sample->labels };
		u32 id = intern_add(&keys, key, sizeof(key))->id;

		if (id == all.count)
			*vec_add(&all) = (struct merged){ key[0], key[1] };
		profile_sum_add(&all.items[id].sum, profile_sum_of(sample));
	}
	vec_for_each(merged, &all)
		encode_sample(encoder, merged);
	vec_free(&all);
}

static void encode_frames(struct encoder *encoder)
{
	encode(encoder,
	       (struct piece){ .mapping = &(struct mapping){ { &mapping_type }, 1, true } });
	for (u32 i = 0; i < profile_frame_count(encoder->profile); i++) {
		struct pair line = pair_of(i + 1, 0);
		struct pair function =
			pair_of(i + 1, string_id(encoder, profile_frame_name(encoder->profile, i)));
		struct location location = { { &location_type }, i + 1, 1, &line };

		encode(encoder, (struct piece){ .location = &location, .function = &function });
	}
}

static struct error *write_gzip(struct sink *out, const struct buffer *bytes)
{
	z_stream stream = { .next_in = (Bytef *)bytes->bytes, .avail_in = bytes->size };
	int status;

	if (bytes->size > INT32_MAX)
		return error_new("the profile is larger than the 2 GiB that pprof's format allows");
	if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + 16, 8,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		return error_new("cannot start zlib");
	stream.avail_out = deflateBound(&stream, bytes->size);
	stream.next_out = (Bytef *)buffer_reserve(&out->buffer, stream.avail_out);
	status = deflate(&stream, Z_FINISH);
	out->buffer.size += stream.total_out;
	deflateEnd(&stream);
	return status == Z_STREAM_END ? NULL : error_new("cannot compress: %s", zError(status));
}

struct error *pprof_write(struct sink *out, const struct profile *profile, u64 wall_ns)
{
	struct encoder encoder = { profile, .has_weights = profile->unit != PROFILE_SAMPLES ||
							   profile->counts_guessed };
	struct piece last = { .time_ns = wall_ns, .duration_ns = profile->duration_ns };
	const char *type = *profile->event ? profile->event : "weight";
	struct error *err;

	if (profile_total(profile).weight >= 0x1p62)
		return error_new("the profile's weights are too large for pprof's format");
	string_id(&encoder, "");
	encode_type(&encoder, "samples", "count");
	if (encoder.has_weights)
		encode_type(&encoder, type, profile->unit == PROFILE_NS ? "nanoseconds" : "count");
	encode_samples(&encoder);
	encode_frames(&encoder);
	vec_for_each(string, &encoder.strings.by_id)
		vec_push(&last.strings, (*string)->bytes);
	encode(&encoder, last);
	err = write_gzip(out, &encoder.bytes);
	vec_free(&last.strings);
	buffer_free(&encoder.bytes);
	intern_free(&encoder.strings);
	return err;
}

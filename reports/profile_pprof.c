// SPDX-License-Identifier: MIT
/*
 * The profile in pprof's format: a gzipped protocol buffer. A repeated field may come in any order
 * among the others, so each string, function and sample is written when it is first met.
 */
#define ZLIB_CONST
#include <zlib.h>

#include "records/stack.h"
#include "reports/phrases.h"
#include "reports/reports.h"
#include "util/text.h"

#define GZIP_WINDOW (MAX_WBITS + 16)
#define DEFAULT_MEMORY_LEVEL 8
#define VARINT_SIZE 10
#define LENGTH_FOLLOWS 2 /* a wire type; that of a number is 0 */

/* The numbers of the fields in profile.proto. */
// clang-format off
enum { PROFILE_TYPE = 1, PROFILE_SAMPLE, PROFILE_MAPPING, PROFILE_LOCATION, PROFILE_FUNCTION,
       PROFILE_STRING, PROFILE_TIME = 9, PROFILE_DURATION };
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATION = 1, SAMPLE_VALUE, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT };
enum { MAPPING_ID = 1, MAPPING_HAS_FUNCTIONS = 7 };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_LINE = 4 };
enum { LINE_FUNCTION = 1 };
enum { FUNCTION_ID = 1, FUNCTION_NAME };
// clang-format on

/* The largest is a sample, with a location for each frame and a few labels. */
struct message {
	size_t size;
	u8 bytes[(MAX_FRAMES + 64) * (VARINT_SIZE + 1)];
};

struct known_string {
	u64 index;
	bool is_function; /* a function and a location have that index as their id */
};

struct pprof_state {
	z_stream stream;
	FILE *file;
	struct map strings;
	int failure;
};

static void add_varint(struct message *message, u64 number)
{
	for (; number >= 0x80; number >>= 7)
		message->bytes[message->size++] = (u8)(number | 0x80);
	message->bytes[message->size++] = (u8)number;
}

static void add_number(struct message *message, u32 field, u64 number)
{
	add_varint(message, field << 3);
	add_varint(message, number);
}

/* Adds a message of one or two numbers, in its fields 1 and 2. */
static void add_pair(struct message *message, u32 field, u64 first, u64 second)
{
	size_t start;

	add_varint(message, field << 3 | LENGTH_FOLLOWS);
	start = ++message->size;
	add_number(message, 1, first);
	if (second)
		add_number(message, 2, second);
	message->bytes[start - 1] = (u8)(message->size - start);
}

static void compress_bytes(struct pprof_state *state, const void *bytes, size_t size, int flush)
{
	u8 out[BUFSIZ];

	state->stream.next_in = bytes;
	state->stream.avail_in = (uInt)size;
	do {
		state->stream.next_out = out;
		state->stream.avail_out = sizeof(out);
		deflate(&state->stream, flush);
		fwrite(out, 1, sizeof(out) - state->stream.avail_out, state->file);
	} while (!state->stream.avail_out);
}

static void write_field(struct pprof_state *state, u32 field, const void *bytes, size_t size)
{
	struct message head;

	head.size = 0;
	add_varint(&head, field << 3 | LENGTH_FOLLOWS);
	add_varint(&head, size);
	compress_bytes(state, head.bytes, head.size, Z_NO_FLUSH);
	compress_bytes(state, bytes, size, Z_NO_FLUSH);
}

/* Writes @message as a field of the profile, and empties it. */
static void write_message(struct pprof_state *state, u32 field, struct message *message)
{
	write_field(state, field, message->bytes, message->size);
	message->size = 0;
}

/* NULL if memory ran out. */
static struct known_string *string_find_or_add(struct pprof_state *state, const char *text)
{
	size_t before = state->strings.count;
	struct known_string *known = map_find_or_add(&state->strings, map_key_of(0, text),
						     strlen(text), NULL, sizeof(*known));
	char escaped[ESCAPED_SIZE(LONGEST_FRAME_NAME)];

	if (!known)
		state->failure = -ENOMEM;
	if (!known || state->strings.count == before)
		return known;
	known->index = before;
	text_escape(escaped, sizeof(escaped), text);
	write_field(state, PROFILE_STRING, escaped, strlen(escaped));
	return known;
}

static u64 string_index(struct pprof_state *state, const char *text)
{
	const struct known_string *known = string_find_or_add(state, text);

	return known ? known->index : 0;
}

static u64 location_id(struct pprof_state *state, const char *function)
{
	struct known_string *known = string_find_or_add(state, *function ? function : "-");
	struct message message;

	if (!known || known->is_function)
		return known ? known->index : 0;
	known->is_function = true;
	message.size = 0;
	add_number(&message, FUNCTION_ID, known->index);
	add_number(&message, FUNCTION_NAME, known->index);
	write_message(state, PROFILE_FUNCTION, &message);
	add_number(&message, LOCATION_ID, known->index);
	add_number(&message, LOCATION_MAPPING, 1);
	add_pair(&message, LOCATION_LINE, known->index, 0);
	write_message(state, PROFILE_LOCATION, &message);
	return known->index;
}

/* Adds a message of two strings: a label, or a type of value. */
static void add_strings(struct pprof_state *state, struct message *message, u32 field,
			const char *first, const char *second)
{
	u64 index = string_index(state, first);

	add_pair(message, field, index, string_index(state, second));
}

static void write_sample(struct pprof_state *state, const struct record *record)
{
	static const enum field_id labels[] = { F_state,       F_reason, F_syscall, F_comm,
						F_thread_comm, F_pid,	 F_tid };
	struct message sample = { 0 };
	struct stack_path path;

	stack_path_of(&path, record, 0);
	for (size_t i = path.count; i--;)
		add_number(&sample, SAMPLE_LOCATION, location_id(state, path.frames[i].name));
	add_number(&sample, SAMPLE_VALUE, record_number(record, F_samples));
	add_number(&sample, SAMPLE_VALUE, record_number(record, F_total_ns));
	add_strings(state, &sample, SAMPLE_LABEL, "activity", path.activity);
	for (size_t i = 0; i < ARRAY_SIZE(labels); i++) {
		const struct value *value = record_get(record, labels[i]);
		char number[24];

		snprintf(number, sizeof(number), "%llu", value->number);
		if (value->state == VALUE_SET)
			add_strings(state, &sample, SAMPLE_LABEL, field_names[labels[i]],
				    value->text ? value->text : number);
	}
	write_message(state, PROFILE_SAMPLE, &sample);
}

/* The one mapping tells pprof that the frames have their names, so it looks for no binaries. */
static void write_start(struct pprof_state *state, const struct record *start)
{
	struct message message = { 0 };

	string_index(state, "");
	add_number(&message, MAPPING_ID, 1);
	add_number(&message, MAPPING_HAS_FUNCTIONS, true);
	write_message(state, PROFILE_MAPPING, &message);
	add_strings(state, &message, PROFILE_TYPE, "samples", "count");
	add_strings(state, &message, PROFILE_TYPE, "wall", "nanoseconds");
	add_number(&message, PROFILE_TIME, start->time);
	compress_bytes(state, message.bytes, message.size, Z_NO_FLUSH);
}

static int put(struct report *report, const struct record *record)
{
	struct pprof_state *state = report->state;

	state->file = report->file;
	if (record_is(record, T_start)) {
		if (deflateInit2(&state->stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW,
				 DEFAULT_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
			return -ENOMEM;
		write_start(state, record);
	} else if (record_is(record, T_stack)) {
		write_sample(state, record);
	} else if (record_is(record, T_end)) {
		struct message message = { 0 };

		add_number(&message, PROFILE_DURATION, record_number(record, F_span_ns));
		compress_bytes(state, message.bytes, message.size, Z_FINISH);
		notice_losses(report->views, record);
	}
	return state->failure;
}

static void release(void *opaque)
{
	struct pprof_state *state = opaque;

	deflateEnd(&state->stream);
	map_clear(&state->strings, free);
}

const struct report_ops pprof_report = {
	.name = "pprof",
	.made_from = { T_stack },
	.lack = "no profile",
	.state_size = sizeof(struct pprof_state),
	.put = put,
	.release = release,
};

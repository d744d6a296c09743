// SPDX-License-Identifier: MIT
/*
 * Compiled code lies in an InstructionStream, which points to its Code. That has a table which maps
 * each offset to a source position, and a position has the number of an inlined call. The Code's
 * deoptimisation data gives each such call's function, and the position from which it was called.
 */
#include "runtimes/node_inlining.h"

#include "util/duration.h"

#define CODE_ALIGNMENT 32
#define LONGEST_CODE (128 << 10)
#define LONGEST_TABLE (32 << 10)
#define MOST_INLINED 32
#define SITE_LIFE_NS (5 * NS_PER_S) /* V8 seldom moves code or functions, but it can */
#define SPARE_BLOCKS 128 /* of a stack's reads, which are left for the names of its frames */

#define ARRAY_HEADER 16 /* the map and the length, in every kind of array */
#define WEAK_TAG 2
#define CALL_SHIFT 31 /* a position's 16 bits from here are its call's number, plus 1 */

struct inlined_call {
	u64 position;
	u32 literal; /* the index of its function */
};

/* Machine code seldom passes this, so a search follows few false pointers. */
static bool may_be_object(u64 word)
{
	return word % sizeof(u64) == V8_TAG && word >> 16 && !(word >> 47);
}

/* Searches back from @pc for a Code, and sets *@start to its first instruction. Else gives 0. */
static u64 code_at(const struct runtime *runtime, u64 pc, u64 *start)
{
	for (*start = pc - pc % CODE_ALIGNMENT; pc - *start < LONGEST_CODE;
	     *start -= CODE_ALIGNMENT) {
		u64 stream = *start - constant(runtime, STREAM_START), header[2];

		if (!runtime_read(runtime, stream, header, sizeof(header)))
			break;
		if (may_be_object(header[0]) && may_be_object(header[1]) &&
		    type_of(runtime, stream + V8_TAG) == constant(runtime, STREAM_TYPE) &&
		    type_of(runtime, header[1]) == constant(runtime, CODE_TYPE))
			return header[1];
	}
	return 0;
}

static u64 length_of(const struct runtime *runtime, u64 array)
{
	return array & V8_TAG ? runtime_word(runtime, array - V8_TAG + sizeof(u64)) >> SMI_SHIFT :
				0;
}

/* Gives 0 for an index past the end. */
static u64 element(const struct runtime *runtime, u64 array, u64 index)
{
	if (index >= length_of(runtime, array))
		return 0;
	return runtime_word(runtime, array - V8_TAG + ARRAY_HEADER + index * sizeof(u64)) &
	       ~(u64)WEAK_TAG;
}

/* Seven bits to a byte, lowest first. The number's lowest bit is its sign. */
static s64 read_signed(const u8 **at, const u8 *end)
{
	u64 bits = 0;

	for (u32 shift = 0; *at < end && shift < 64; shift += 7) {
		bits |= (u64)(**at & 0x7f) << shift;
		if (!(*(*at)++ & 0x80))
			break;
	}
	return (s64)(bits >> 1 ^ -(bits & 1));
}

/* Each entry has two differences. That of the offset is complemented unless a statement begins. */
static u64 position_at(const struct runtime *runtime, u64 table, u64 offset)
{
	u64 length = length_of(runtime, table), reached = 0, position = 0;
	static u8 bytes[LONGEST_TABLE];

	if (length > sizeof(bytes) ||
	    !runtime_read(runtime, table - V8_TAG + ARRAY_HEADER, bytes, length))
		return 0;
	for (const u8 *at = bytes, *end = bytes + length; at < end;) {
		s64 step = read_signed(&at, end);

		reached += (u64)(step < 0 ? ~step : step);
		if (reached > offset)
			break;
		position += (u64)read_signed(&at, end);
	}
	return position;
}

/* Gives none unless the calls lead back to the compiled function. */
static u32 read_calls(const struct runtime *runtime, u64 deopt, u64 position,
		      u64 inlined[MOST_INLINED])
{
	u64 calls = element(runtime, deopt, constant(runtime, DEOPT_POSITIONS));
	u64 literals = element(runtime, deopt, constant(runtime, DEOPT_LITERALS));
	u32 count = 0;

	for (u64 number; (number = (u16)(position >> CALL_SHIFT));) {
		struct inlined_call call;

		if (count == MOST_INLINED || number * sizeof(call) > length_of(runtime, calls) ||
		    !runtime_read(runtime,
				  calls - V8_TAG + ARRAY_HEADER + (number - 1) * sizeof(call),
				  &call, sizeof(call)))
			return 0;
		inlined[count++] = element(runtime, literals, call.literal);
		position = call.position;
	}
	return count;
}

static u64 compiled_function(const struct runtime *runtime, u64 deopt)
{
	u64 wrapped = constant(runtime, DEOPT_WRAPPED_SHARED);

	return wrapped ? field(runtime, element(runtime, deopt, wrapped), WRAPPER_SHARED) :
			 element(runtime, deopt, constant(runtime, DEOPT_SHARED));
}

static const struct node_site *read_site(const struct runtime *runtime, u64 code, u64 start, u64 pc)
{
	/* From V8 12 on, the data is the first field, and has no symbol. The table follows it. */
	u64 at = code - V8_TAG + max_u64(constant(runtime, CODE_DEOPT_DATA), sizeof(u64));
	u64 deopt = runtime_word(runtime, at), table = runtime_word(runtime, at + sizeof(u64));
	u64 compiled = compiled_function(runtime, deopt), inlined[MOST_INLINED];
	struct node_site *site;
	u32 count = 0;

	if (length_of(runtime, element(runtime, deopt, constant(runtime, DEOPT_POSITIONS))))
		count = read_calls(runtime, deopt, position_at(runtime, table, pc - start),
				   inlined);
	site = memo_add(runtime, MEMO_SITE, pc, sizeof(*site) + count * sizeof(u64));
	if (!site)
		return NULL;
	*site = (struct node_site){ runtime->store->now, compiled, count };
	memcpy(site->inlined, inlined, count * sizeof(u64));
	return site;
}

const struct node_site *node_site_at(const struct runtime *runtime, u64 pc)
{
	const struct node_site *site = memo_find(runtime, MEMO_SITE, pc);
	u64 code, start;

	if (site && runtime->store->now - site->checked < SITE_LIFE_NS)
		return site;
	/* V8's builtins are in its file, or in a copy that has no InstructionStream. */
	if (!constant(runtime, STREAM_START) ||
	    runtime->store->memory.fetches_left < SPARE_BLOCKS ||
	    (pc >= runtime->file.code_start && pc < runtime->file.code_end) ||
	    memo_find(runtime, MEMO_NO_CODE, pc / MEMORY_BLOCK))
		return NULL;
	code = code_at(runtime, pc, &start);
	if (code)
		return read_site(runtime, code, start, pc);
	memo_add(runtime, MEMO_NO_CODE, pc / MEMORY_BLOCK, 1);
	return NULL;
}

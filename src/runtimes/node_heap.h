/* SPDX-License-Identifier: MIT */
/* Reads the objects on V8's heap, by the layout that its v8dbg_ symbols give. */
#pragma once

#include "runtimes/runtime.h"

#define SMI_SHIFT 32

/* Each is an int that the runtime publishes. */
enum node_constant {
	FUNCTION_SHARED,
	SHARED_NAME,
	SHARED_SCRIPT,
	SCRIPT_NAME,
	MAP_TYPE,
	STRING_LENGTH,
	STRING_CHARS,
	STRING_FIRST,
	STRING_SECOND,
	SCOPE_LOCALS,
	SCOPE_FIRST_VARIABLE,
	SHARED_TYPE,
	SCOPE_TYPE,
	SCRIPT_TYPE,
	TAGGED_SIZE,
	/* The rest may be missing, and are then 0. */
	V8_MAJOR,
	V8_MINOR,
	STREAM_TYPE,
	STREAM_START,
	CODE_TYPE,
	CODE_DEOPT_DATA,
	DEOPT_LITERALS,
	DEOPT_POSITIONS,
	DEOPT_SHARED,
	DEOPT_WRAPPED_SHARED,
	WRAPPER_SHARED,
	NODE_CONSTANTS,
};

enum node_memo {
	MEMO_FUNCTION,
	MEMO_SITE,
	MEMO_NO_CODE,
};

struct node {
	u32 of[NODE_CONSTANTS];
};

static inline u32 constant(const struct runtime *runtime, enum node_constant which)
{
	return ((const struct node *)runtime->state)->of[which];
}

static inline u64 field(const struct runtime *runtime, u64 object, enum node_constant offset)
{
	return runtime_word(runtime, object - V8_TAG + constant(runtime, offset));
}

/* ~0 for anything but an object. The map of a map is its own map. */
static inline u32 type_of(const struct runtime *runtime, u64 object)
{
	u64 map = object & V8_TAG ? runtime_word(runtime, object - V8_TAG) : 0;
	u64 meta = map & V8_TAG ? runtime_word(runtime, map - V8_TAG) : 0;

	if (!(meta & V8_TAG) || runtime_word(runtime, meta - V8_TAG) % 2 != V8_TAG)
		return ~0U;
	return (u16)field(runtime, map, MAP_TYPE);
}

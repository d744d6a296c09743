// SPDX-License-Identifier: MIT
/* The figures come from offsetof() on each version's own headers, and are the same on arm64. */
#include "runtimes/python_layouts.h"

#include "util/util.h"

#define FIRST_MINOR 9
#define FIRST_PUBLISHING_MINOR 13
#define FREE_THREADED_AT 16 /* in _Py_DebugOffsets */
#define LARGEST_OFFSET 0xffff

// clang-format off
/*
 * From 3.13 on, _PyRuntime begins with _Py_DebugOffsets. Those rows give the place in it of each
 * offset, except for the last figure.
 */
static const struct python_layout layouts[] = {
	/* 3.9  */ { { 32,  0,  8,   8, 176,  0,  24,  24,  32, 104,   0, 112,  40, 104 }, 120,   0,  48, 72 },
	/* 3.10 */ { { 32,  0,  8,   8, 176,  0,  24,  24,  32,  96,   0, 112,  40, 104 }, 120,   0,  48, 72 },
	/* 3.11 */ { { 40,  0, 16,   8, 152, 56,   8,  48,  32,  56,  68, 128,  72, 112 }, 136, 184,  48, 72 },
	/* 3.12 */ { { 40,  0, 72,   8, 136, 56,   0,   8,   0,  56,  70, 128,  68, 112 }, 136, 192,  40, 56 },
	/* 3.13 */ { { 40, 64, 72, 168, 192,  0, 184, 232, 240, 248, 264, 296, 312, 280 }, 304, 344, 560, 56 },
	/* 3.14 */ { { 40, 64, 72, 192, 216,  0, 208, 256, 264, 272, 288, 336, 352, 320 }, 344, 384, 640, 56 },
};
// clang-format on

static bool read_published(const struct runtime *runtime, u64 state, struct python_layout *layout)
{
	u16 offsets[offsetof(struct python_layout, compact_size) / sizeof(u16)];
	char cookie[8];

	if (!runtime_read(runtime, state, cookie, sizeof(cookie)) ||
	    memcmp(cookie, "xdebugpy", sizeof(cookie)) != 0 ||
	    runtime_word(runtime, state + FREE_THREADED_AT))
		return false;
	memcpy(offsets, layout, sizeof(offsets));
	for (size_t i = 0; i < ARRAY_SIZE(offsets); i++) {
		u64 offset = offsets[i] ? runtime_word(runtime, state + offsets[i]) : 0;

		if (offset > LARGEST_OFFSET)
			return false;
		offsets[i] = (u16)offset;
	}
	memcpy(layout, offsets, sizeof(offsets));
	return true;
}

bool python_layout_of(const struct runtime *runtime, u64 state, u32 minor,
		      struct python_layout *layout)
{
	if (minor - FIRST_MINOR >= ARRAY_SIZE(layouts))
		return false;
	*layout = layouts[minor - FIRST_MINOR];
	return minor < FIRST_PUBLISHING_MINOR || read_published(runtime, state, layout);
}

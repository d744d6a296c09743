/* SPDX-License-Identifier: MIT */
/* The three forms in which CPython maps a function's instructions to its lines. */
#pragma once

#include <stddef.h>

#include "account/types.h"

struct line_table {
	const u8 *bytes;
	size_t size;
	u32 first_line;
	u32 minor; /* Python's version */
};

/* The line of the instruction that begins @offset bytes into the code, or 0 if it has none. */
u32 python_line_at(const struct line_table *table, u64 offset);

/* SPDX-License-Identifier: MIT */
/*
 * What a file's unwind tables (.eh_frame) say about its code. They survive stripping, so they give
 * the extent of functions that have no symbol.
 */
#pragma once

#include "elf/object.h"

/* A function, or a part of one that the compiler has moved away. */
struct unwind_range {
	u64 address; /* it comes first, for count_up_to() */
	u64 size;
	bool has_handlers; /* it has exception handlers, which no jump leads to */
	u64 next;	   /* the address of the range that follows it in the table, or 0 */
};

/* Reads the tables, once. Returns 0 or -ENOMEM. Before this the other functions find nothing. */
int unwind_read(struct object *object);

/* The range that holds @address, or NULL. */
const struct unwind_range *unwind_range_at(const struct object *object, u64 address);

/* Whether the tables show a stack frame at @address. A jump from there is not a tail call. */
bool unwind_has_frame(const struct object *object, u64 address);

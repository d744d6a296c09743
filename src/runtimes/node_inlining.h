/* SPDX-License-Identifier: MIT */
/* The functions that V8's compilers have inlined at an address. */
#pragma once

#include "runtimes/node_heap.h"

/* The memo of one address. It gives each function as its SharedFunctionInfo. */
struct node_site {
	u64 checked;
	u64 compiled; /* the function whose code has the address, or 0 if that is not optimised */
	u32 count;
	u64 inlined[]; /* from the innermost */
};

/* NULL if nothing is known of @pc. The site lasts until the next call for that address. */
const struct node_site *node_site_at(const struct runtime *runtime, u64 pc);

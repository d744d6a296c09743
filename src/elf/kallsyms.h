/* SPDX-License-Identifier: MIT */
/* The names of the kernel's functions, by address. libtraceevent's table takes 80 ms longer to
 * make. */
#pragma once

#include <stddef.h>

#include "account/types.h"

/* All zeros is an empty table. */
struct kallsyms {
	char *text;
	struct kernel_symbol *symbols;
	size_t count;
};

/*
 * The table stays empty if the kernel hides its addresses. @proc is an open /proc. Returns 0 or
 * -ENOMEM.
 */
int kallsyms_read(struct kallsyms *table, int proc);

/* The name of the function that holds @address, or NULL. */
const char *kallsyms_find(const struct kallsyms *table, u64 address);

void kallsyms_clear(struct kallsyms *table);

/* SPDX-License-Identifier: MIT */
/* The names in an executable or a library: its functions and its USDT probes. */
#ifndef SYMBOLS_SYMTAB_H
#define SYMBOLS_SYMTAB_H

#include "symbols/object.h"

#define GO_ABI0 ".abi0" /* ends the name of a Go function that assembly can call */

struct symbol {
	u64 address; /* it comes first, for count_up_to() */
	u64 size;
	bool ifunc; /* its address is that of a resolver, which picks the code at load time */
	bool global;
	bool cold;	     /* see symbol_is_cold() */
	const char *version; /* unless it is the default one */
	const char *default_version;
	char name[];
};

/* @proc is /proc, through which a member's own debug files are found. 0 or -ENOMEM. */
int object_read_symbols(struct object *object, int proc);
const struct symbol *object_symbol_at(const struct object *object, u64 address);

/* Whether it names a part of a function that the compiler has moved away, such as f.cold.1. */
bool symbol_is_cold(const char *name);

/* Whether it calls, or as a program has within it, a function with one of @names, up to a NULL. */
bool object_uses(const struct object *object, const char *const *names);

/* Whether @object defines @name in its dynamic symbol table, so other files can bind to it. */
bool object_exports(const struct object *object, const char *name);

#endif

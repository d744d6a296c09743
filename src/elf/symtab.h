/* SPDX-License-Identifier: MIT */
/* The function symbols of an executable or a library. */
#pragma once

#include "elf/object.h"

#define GO_ABI0 ".abi0" /* ends the name of a Go function that assembly can call */

struct symbol {
	u64 address; /* it comes first, for count_up_to() */
	u64 size;
	bool ifunc; /* its address is that of a resolver, which picks the code at load time */
	bool global;
	bool cold;	     /* see symbol_is_cold() */
	const char *version; /* its version if that is not the default one, or NULL */
	const char *default_version;
	char name[];
};

/*
 * Fills the object's `symbols`, on the first call only. @proc is an open /proc, through which debug
 * files are found in a member's own root directory. Returns 0 or -ENOMEM.
 */
int object_read_symbols(struct object *object, int proc);

/* The symbol whose code holds @address, or NULL. */
const struct symbol *object_symbol_at(const struct object *object, u64 address);

/* Whether @name is a part of a function that the compiler has moved away, such as f.cold.1. */
bool symbol_is_cold(const char *name);

/* Whether @object imports @name. A program may be statically linked, so defining it counts too. */
bool object_uses(const struct object *object, const char *name);

/* The address of a variable that @object exports, or 0. A last '*' in @name matches any ending. */
u64 object_exported_data(const struct object *object, const char *name, u64 *size);

/* Whether @object defines @name in its dynamic symbol table, so other files can bind to it. */
bool object_exports(const struct object *object, const char *name);

/* SPDX-License-Identifier: MIT */
/* What a file's machine code says about where it can be probed. */
#ifndef SYMBOLS_CODE_H
#define SYMBOLS_CODE_H

#include "symbols/sweep.h"
#include "util/map.h"

/* How the kernel would run the instruction at @address. TRAP_NONE if it refuses to probe it. */
enum trap_kind code_trap_at(const struct object *object, u64 address);

/* A USDT note that points at anything else is wrong. */
bool code_is_nop(const struct object *object, u64 address);

/* Whether the short function at @address, of @size bytes, calls or jumps to @callee directly. */
bool code_goes_to(const struct object *object, u64 address, u64 size, u64 callee);

/* A call instruction. Both it and the instruction that it returns to can be probed. */
struct call_site {
	u64 address;
	u64 returns_to;
	void *callee; /* the value that the search was given for it */
};

/*
 * Appends a struct call_site, for the caller to free, for each direct call of one of @callees,
 * up to @most in all. Their keys are (ADDRESS, 0), of a function or of a GOT slot. Returns 0 or
 * -ENOMEM.
 */
int code_find_calls(const struct object *object, const struct map *callees, size_t most,
		    struct vec *sites);

/* Adds to @callees each address through which @object calls the function @name. 0 or -ENOMEM. */
int code_add_callee(const struct object *object, const char *name, struct map *callees);

#endif

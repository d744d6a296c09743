/* SPDX-License-Identifier: MIT */
/* Questions about a file's machine code: where it can be probed, and where it calls a function. */
#pragma once

#include "symbols/sweep.h"
#include "util/map.h"

/* How the kernel would run the instruction at @address. TRAP_NONE if it refuses to probe it. */
enum trap_kind code_trap_at(const struct object *object, u64 address);

/* Whether the instruction at @address is a nop. A USDT note that points elsewhere is wrong. */
bool code_is_nop(const struct object *object, u64 address);

/* Whether the short function at @address, of @size bytes, calls or jumps to @callee directly. */
bool code_goes_to(const struct object *object, u64 address, u64 size, u64 callee);

/* A call instruction. Both it and the instruction that it returns to can be probed. */
struct call_site {
	u64 address;
	u64 returns_to;
	void *callee; /* the called function's value in the map of callees */
};

/*
 * Appends to @sites a struct call_site, for the caller to free, for each direct call of one of
 * @callees, until there are @most. The map's keys are (ADDRESS, 0), where the address is that of a
 * function or of a GOT slot. Returns 0 or -ENOMEM.
 */
int code_find_calls(const struct object *object, const struct map *callees, size_t most,
		    struct vec *sites);

/*
 * Adds to @callees each address through which @object can call the function @name: its own
 * definition, its GOT slot and its PLT stubs. Returns 0 or -ENOMEM.
 */
int code_add_callee(const struct object *object, const char *name, struct map *callees);

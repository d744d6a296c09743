/* SPDX-License-Identifier: MIT */
/*
 * The search for a function's exits. A probe on data, or in the middle of an instruction, would
 * corrupt the target, so the search follows the flow of control from the function's first
 * instruction, and any doubt about what it finds rejects the function. Taking a jump for an exit by
 * mistake is harmless: at run time an exit only counts if the stack is as it was at the entry.
 */
#ifndef SYMBOLS_SWEEP_H
#define SYMBOLS_SWEEP_H

#include "symbols/instruction.h"
#include "symbols/symtab.h"

#define MAX_PIECES 16

struct exit_site {
	u64 address;
	u64 flags;    /* bits for the probe's cookie */
	u64 target;   /* of a direct jump */
	bool certain; /* it leaves the function, whatever the stack is like */
};

/* All zeros is an empty one. */
struct exits {
	u64 entry;	  /* in Go, the instruction after the check for stack space */
	struct vec sites; /* of struct exit_site: returns and tail calls */
	bool loops;	  /* it jumps back to its entry, which only a site can tell from a call */
	bool shared;	  /* some lie in code that may be called without passing this entry */
	const char *rejection; /* if set, why there are none */
};

/* The function's own code, or other code that it runs by jumping there. */
struct piece {
	struct code_block code;
	u8 *uses; /* what each byte has turned out to be */
};

/* Set the first four, and zero the rest. */
struct sweep {
	const struct object *object;
	const struct architecture *architecture;
	bool go; /* the function keeps to Go's conventions */
	/* Code with no name of its own counts as the function's, though others may run it. */
	bool takes_shared_code;

	struct exits exits;
	struct piece pieces[MAX_PIECES];
	size_t piece_count;
	struct vec starts;    /* addresses that are still to be decoded from */
	struct vec switches;  /* of struct exit_site: jumps that look like a switch's */
	bool has_hidden_code; /* a switch or an exception may lead where no jump does */
	bool found_hidden_code;
	bool may_hold_data;
	bool calls_inside;
	int failure;
};

/*
 * Fills `exits` for the function at @address. With a @size of 0, the unwind tables or the next
 * symbol give its extent. Returns 0 or -ENOMEM; the sweep is to be released either way.
 */
int sweep_function(struct sweep *sweep, u64 address, u64 size);

/* Whether a sweep that has no doubt found an instruction at @address. */
bool sweep_found_instruction(const struct sweep *sweep, u64 address);

/* Frees all but the exits' sites, which are the caller's. */
void sweep_release(struct sweep *sweep);

/* The symbol that starts at @address, also one with no size, or else the one that holds it. */
const struct symbol *function_named_at(const struct object *object, u64 address);

/* The code of the function that holds @address, by its symbol or the unwind tables; or size 0. */
struct code_block function_around(const struct object *object, u64 address);

/* Whether @name is a retpoline thunk's, which stands for an indirect jump or call. */
bool is_retpoline(const char *name);

#endif

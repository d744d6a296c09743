/* SPDX-License-Identifier: MIT */
/*
 * A sweep is the search for a function's exits: its returns and tail calls.
 *
 * A probe on data, or in the middle of an instruction, would corrupt the target. So the sweep
 * follows the flow of control from the function's first instruction, and rejects the function if
 * anything that it finds is in doubt. Mistaking a jump for an exit is harmless: at run time an exit
 * only counts if the stack is as it was at the entry.
 */
#pragma once

#include "elf/instruction.h"
#include "elf/symtab.h"

#define MAX_PIECES 16

struct exit_site {
	u64 address;
	u64 flags;    /* bits for the probe's cookie */
	u64 target;   /* of a direct jump */
	bool certain; /* it is known to leave the function, without a check of the stack */
};

/* The result of a sweep. All zeros is an empty one. */
struct exits {
	u64 entry;	  /* where the entry probe goes; in Go, after the check for stack space */
	struct vec sites; /* of struct exit_site: returns and tail calls */
	/* The function jumps to its entry; only a probe on the jump tells that from a call. */
	bool loops;
	bool shared;	       /* some exits are in code that can run without passing this entry */
	const char *rejection; /* why the function was rejected, and so has no sites; or NULL */
};

/* A contiguous range of code: the function's own, or other code that it jumps to. */
struct piece {
	struct code_block code;
	u8 *uses; /* for each byte, what it has turned out to be (enum byte_use) */
};

/* Set the first four fields, and zero the rest. */
struct sweep {
	const struct object *object;
	const struct architecture *architecture;
	bool go; /* the function keeps to Go's conventions */
	/* A jump to code with no symbol of its own is followed, though others may run that code. */
	bool takes_shared_code;

	struct exits exits;
	struct piece pieces[MAX_PIECES];
	size_t piece_count;
	struct vec starts;   /* addresses that are still to be decoded from */
	struct vec switches; /* of struct exit_site: jumps that look like a switch's */
	/* A switch or an exception may lead to code that no direct jump does. */
	bool has_hidden_code;
	bool found_hidden_code; /* such code exists, or cannot be ruled out */
	bool may_hold_data;	/* the function uses its own bytes other than as labels */
	bool calls_inside;	/* the function calls an address inside itself */
	int failure;		/* 0 or -ENOMEM */
};

/*
 * Fills `exits` for the function at @address. With a @size of 0, the unwind tables or the next
 * symbol give its extent. Returns 0 or -ENOMEM; the sweep is to be released either way.
 */
int sweep_function(struct sweep *sweep, u64 address, u64 size);

/* Whether the sweep accepted its function and found an instruction that starts at @address. */
bool sweep_found_instruction(const struct sweep *sweep, u64 address);

/* Frees all but the exits' sites, which are the caller's. */
void sweep_release(struct sweep *sweep);

/* The symbol that starts at @address, even one of size 0; else the one that holds it; or NULL. */
const struct symbol *function_named_at(const struct object *object, u64 address);

/*
 * The address and size of the function that holds @address, from its symbol or the unwind tables.
 * The size is 0 if neither has it.
 */
struct code_block function_around(const struct object *object, u64 address);

/* Whether @name is a retpoline thunk's, which stands for an indirect jump or call. */
bool is_retpoline(const char *name);

/* SPDX-License-Identifier: MIT */
/*
 * The search for a function's exits. An architecture decodes the instructions and reports each
 * return and jump here, where it is decided which of them leave the function.
 */
#ifndef SYMBOLS_SWEEP_H
#define SYMBOLS_SWEEP_H

#include "symbols/code.h"

#define MAX_PIECES 8
#define GO_PROLOGUE 8	    /* instructions */
#define GO_STACK_GUARD 0x10 /* its offset in a goroutine */
#define TABLE_REACH 6	    /* instructions from reading a jump table to the jump */
#define LONGEST_INSTRUCTION 16

/* The function, or a part that the compiler has moved out of its way. */
struct piece {
	u64 address;
	u64 size;
	u8 *starts; /* a flag for each byte at which an instruction starts */
};

struct sweep {
	const struct object *object;
	struct exits *exits;
	bool go;
	struct piece pieces[MAX_PIECES];
	size_t piece_count;
	struct vec targets; /* of jumps within the pieces */
	int failure;
};

/* A return or a jump. */
struct branch {
	u64 address;
	u64 target;    /* of a direct jump */
	u64 condition; /* from hit_condition(), or 0 if it is always taken */
	bool probeable;
	bool tests_register; /* it is conditional, but not on the flags, which are all that a probe
				reads */
};

struct architecture {
	u32 alignment; /* of instructions */
	enum first_instruction (*classify)(const u8 *code, size_t size);
	/* These two read four bytes. */
	bool (*loads_stack_pointer)(const u8 *code);
	bool (*is_nop)(const u8 *code);
	/* Decodes @code, which is all of @piece, and fills in the piece's `starts`. */
	void (*decode)(struct sweep *sweep, const struct piece *piece, const u8 *code);
};

extern const struct architecture x86_64_code, arm64_code;

void sweep_return(struct sweep *sweep, struct branch branch);
void sweep_direct_jump(struct sweep *sweep, struct branch branch);

/* For a jump through a register or memory that is no switch. @certain is as in an exit_site. */
void sweep_indirect_jump(struct sweep *sweep, struct branch branch, bool certain);

/* After the last piece: doubts the function if a jump lands where no instruction starts. */
void sweep_check_targets(struct sweep *sweep);

#endif

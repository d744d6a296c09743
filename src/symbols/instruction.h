/* SPDX-License-Identifier: MIT */
/* Machine instructions, in the terms that x86-64 and arm64 have in common. */
#ifndef SYMBOLS_INSTRUCTION_H
#define SYMBOLS_INSTRUCTION_H

#include <stddef.h>

#include "account/probe.h"

#define LONGEST_INSTRUCTION 16
#define GO_PROLOGUE 8	    /* instructions */
#define GO_STACK_GUARD 0x10 /* its offset in a goroutine */
#define JUMP_TABLE_WINDOW 6 /* instructions from reading a jump table to the jump */

/* A copy of some of a file's code. */
struct code_block {
	u64 address;
	u64 size;
	const u8 *bytes;
};

enum instruction_kind {
	INSTRUCTION_PLAIN,
	INSTRUCTION_PADDING,
	INSTRUCTION_CALL,
	INSTRUCTION_RETURN,
	INSTRUCTION_JUMP,
	INSTRUCTION_INDIRECT_JUMP,
	INSTRUCTION_FAULT, /* it is there to stop the program, as ud2 is */
};

/* Where an indirect jump gets its destination. */
enum jump_source {
	JUMP_FROM_POINTER,
	JUMP_FROM_GOT,
	JUMP_FROM_TABLE,    /* as a switch does */
	JUMP_FROM_REGISTER, /* which may have been loaded from a table */
};

struct instruction {
	u64 address;
	u32 size;
	enum instruction_kind kind;
	bool probeable;
	u64 target;	     /* of a direct jump or call */
	u64 condition;	     /* of a jump that tests the flags, from hit_condition() */
	bool tests_register; /* a jump that tests anything else; a probe reads only the flags */
	enum jump_source source;
	bool reads_table; /* it may be reading a jump table */
	u64 refers_to;	  /* an address that it gives relative to its own, unless that is a switch's
			     base; or 0 */
	u32 reads;	  /* how many bytes it reads there; 0 if it only takes the address */
};

/* A function that returns a string gives NULL, or else the reason why the code is in doubt. */
struct architecture {
	u32 alignment; /* of instructions */
	/* How the kernel would run the instruction at @code after a probe's trap. */
	enum trap_kind (*trap_at)(const u8 *code, size_t size);
	/* Decodes the instruction that is @at bytes into @block. */
	const char *(*decode)(const struct code_block *block, u64 at,
			      struct instruction *instruction);
	/*
	 * A Go function starts again after it has grown its stack, so its calls are counted past
	 * the check for stack space. Sets @entry if @function has such a check.
	 */
	const char *(*find_go_entry)(const struct code_block *function, u64 *entry);

	/* These read LONGEST_INSTRUCTION bytes, which need not be an instruction. */
	bool (*is_nop)(const u8 *code);
	/* The function that a call at @address would go to, or the GOT slot that it reads, or 0. */
	u64 (*call_target)(const u8 *code, u64 address);
	/* The GOT slot that a PLT stub at @address would jump through, or 0. */
	u64 (*stub_slot)(const u8 *code, u64 address);
};

extern const struct architecture x86_64_code, arm64_code;

#ifdef __x86_64__
#define OWN_ARCHITECTURE (&x86_64_code)
#else
#define OWN_ARCHITECTURE (&arm64_code)
#endif

#endif

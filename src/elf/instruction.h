/* SPDX-License-Identifier: MIT */
/* Machine instructions, in the terms that x86-64 and arm64 have in common. */
#pragma once

#include <stddef.h>

#include "account/probe.h"

#define LONGEST_INSTRUCTION 16
#define GO_PROLOGUE 8	    /* how many instructions are searched for the stack check */
#define GO_STACK_GUARD 0x10 /* the offset of stackguard0 in Go's struct g */
#define JUMP_TABLE_WINDOW 6 /* most instructions from reading a jump table to the jump */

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
	bool tests_register; /* a jump that tests a register; a probe can read only the flags */
	enum jump_source source;
	bool reads_table; /* it may be reading a jump table */
	u64 refers_to;	  /* a PC-relative address that it uses, other than a switch's base; or 0 */
	u32 reads;	  /* how many bytes it reads there; 0 if it only takes the address */
};

/*
 * One architecture's decoder. The functions that return a string return NULL on success, or else
 * the reason why the code is not safe to probe.
 */
struct architecture {
	u32 alignment; /* of instructions */
	/* How the kernel would run the instruction at @code after a probe's trap. */
	enum trap_kind (*trap_at)(const u8 *code, size_t size);
	/* Decodes the instruction that is @at bytes into @block. */
	const char *(*decode)(const struct code_block *block, u64 at,
			      struct instruction *instruction);
	/*
	 * A Go function restarts from its top after it has grown its stack, so its entry probe must
	 * come after the check for stack space. If @function has that check, sets @entry to the
	 * instruction after it.
	 */
	const char *(*find_go_entry)(const struct code_block *function, u64 *entry);

	/* The next three read LONGEST_INSTRUCTION bytes at @code, which need not be code. */
	bool (*is_nop)(const u8 *code);
	/* If @code is a call at @address, its target or the GOT slot that it reads; else 0. */
	u64 (*call_target)(const u8 *code, u64 address);
	/* If @code is a PLT stub at @address, the GOT slot that it jumps through; else 0. */
	u64 (*stub_slot)(const u8 *code, u64 address);
};

extern const struct architecture x86_64_code, arm64_code;

#ifdef __x86_64__
#define OWN_ARCHITECTURE (&x86_64_code)
#else
#define OWN_ARCHITECTURE (&arm64_code)
#endif

/* SPDX-License-Identifier: MIT */
/* A thread's registers and the copy of its stack, as the unwinder sees them. */
#pragma once

#include <string.h>

#include "account/profile.h"

/* Registers go by their DWARF numbers. */
#ifdef __x86_64__
#define REGISTER_FP 6
#define REGISTER_SP 7
#define REGISTER_PC 16
#define REGISTER_RETURN REGISTER_PC
#define ADDRESS_MASK (~0ULL)
#define HAS_LINK_REGISTER false
#define RECORD_BELOW_SP 0
#else
#define REGISTER_FP 29
#define REGISTER_RETURN 30
#define REGISTER_SP 31
#define REGISTER_PC 32
#define ADDRESS_MASK ((1ULL << 48) - 1) /* pointer authentication signs the bits above these */
#define HAS_LINK_REGISTER true
#define RECORD_BELOW_SP 8 /* Go saves the frame pointer just below its frame */
#endif
#define REGISTERS (REGISTER_PC + 1)

struct registers {
	u64 of[REGISTERS];
};

/* @saved is the start of the kernel's pt_regs. */
static inline struct registers registers_from(const u64 saved[SAVED_REGISTERS])
{
	struct registers registers;

	for (int i = 0; i < REGISTERS; i++) {
#ifdef __x86_64__
		static const u8 places[REGISTERS] = { 10, 12, 11, 5, 13, 14, 4, 19, 9,
						      8,  7,  6,  3, 2,	 1,  0, 16 };

		registers.of[i] = saved[places[i]];
#else
		registers.of[i] = saved[i];
#endif
	}
	return registers;
}

/* It can hold the target's secrets. Only words that prove to be addresses of code are ever used. */
struct stack_copy {
	const u8 *bytes;
	u64 start; /* the address that the first byte had */
	u64 size;
};

/* False if the word at @address was not copied. */
static inline bool stack_copy_read(const struct stack_copy *copy, u64 address, u64 *word)
{
	u64 offset = address - copy->start;

	if (offset >= copy->size || copy->size - offset < sizeof(*word))
		return false;
	memcpy(word, copy->bytes + offset, sizeof(*word));
	return true;
}

#define FRAME_RECORD_SIZE 16 /* the caller's frame pointer, and then the return address */

/* Goes to the caller by the frame record at @record. */
static inline bool registers_follow_record(struct registers *registers,
					   const struct stack_copy *copy, u64 record)
{
	u64 *of = registers->of;

	if (record + RECORD_BELOW_SP < of[REGISTER_SP] ||
	    !stack_copy_read(copy, record, &of[REGISTER_FP]) ||
	    !stack_copy_read(copy, record + sizeof(u64), &of[REGISTER_PC]))
		return false;
	of[REGISTER_PC] &= ADDRESS_MASK;
	of[REGISTER_SP] = record + FRAME_RECORD_SIZE;
	return true;
}

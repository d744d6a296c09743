/* SPDX-License-Identifier: MIT */
/*
 * The rule that leads from one instruction's frame to its caller's. libdw works it out from
 * .eh_frame or .debug_frame, which is slow, so it is kept here as a short program for a stack
 * machine.
 */
#pragma once

#include <elfutils/libdw.h>

#include "runtimes/registers.h"

#define MAX_CFI_OPS 160

struct cfi_op {
	u8 code;   /* a DW_OP_, or one of the SET_ operations in cfi.c */
	u8 target; /* a register */
	s32 number;
};

struct cfi_rule {
	bool outermost; /* the function has no caller, as _start has none */
	bool signal; /* the frame is a signal's, so its "caller" was interrupted and made no call */
	u32 count;
	struct cfi_op *ops;
};

/*
 * Fills @rule, whose `ops` must have room for MAX_CFI_OPS. Returns false if @table, which may
 * be NULL, has no usable rule for @address.
 */
bool cfi_compile(Dwarf_CFI *table, u64 address, struct cfi_rule *rule);

/*
 * If the rule says where the function keeps its frame record, sets the SP from the frame pointer.
 */
void cfi_find_sp(const struct cfi_rule *rule, struct registers *registers);

/* Turns a frame's @registers into its caller's. False if a word that it needs was not copied. */
bool cfi_apply(const struct cfi_rule *rule, const struct stack_copy *copy,
	       struct registers *registers);

/* SPDX-License-Identifier: MIT */
/*
 * capstone, for x86-64 code. It is loaded on first use: linking the shared library would add 4 MB
 * to every run, and most never need it.
 */
#pragma once

#include <capstone.h>

struct disassembler {
	csh handle;
	cs_insn *result; /* room for one instruction, with its details */
	typeof(cs_disasm_iter) *next;
	typeof(cs_insn_group) *in_group;
};

/* Returns procstat's single, shared disassembler, or NULL if capstone is not installed. */
const struct disassembler *disassembler_load(void);

/* SPDX-License-Identifier: MIT */
/* capstone, for x86-64 code. It is loaded on first use: linking the shared library would add 4 MB
 * to every run, and most never need it. */
#ifndef SYMBOLS_DISASSEMBLER_H
#define SYMBOLS_DISASSEMBLER_H

#include <capstone.h>

struct disassembler {
	typeof(cs_open) *open;
	typeof(cs_option) *option;
	typeof(cs_malloc) *allocate;
	typeof(cs_disasm_iter) *next;
	typeof(cs_insn_group) *in_group;
	typeof(cs_free) *release;
	typeof(cs_close) *close;
};

/* NULL if it is not installed. */
const struct disassembler *disassembler_load(void);

#endif

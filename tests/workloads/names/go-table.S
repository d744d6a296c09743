/* SPDX-License-Identifier: MIT */
/*
 * Three functions and a table of them, laid out as by Go 1.26. It is never run. It stands in for a
 * newer Go than Debian has, and is small enough for a fuzzer to start from.
 */
#ifdef __x86_64__
#define UNIT 1
#else
#define UNIT 4
#endif
#define WRAPPER 23
#define ASSEMBLY 4

	.macro function name
	.balign 16
\name:	nop
	ret
	.endm

	.macro record function, id, flags
\function\()_record:
	.long \function - text, \function\()_name - names, 0, 0, depths - values, 0, 0, 0, 0, 1
	.byte \id, \flags, 0, 0
	.endm

	.text
	.globl _start
	function _start /* C code comes first if a C linker has linked the program */
	.balign 16
text:	function step
	function wrapper
	function spin
end:

	.section .gopclntab, "a"
	.balign 8
table:	.long 0xfffffff1
	.byte 0, 0, UNIT, 8
	.quad 3, 0, 0
	.quad names - table, values - table, values - table, values - table, index - table
names:
step_name:
	.asciz "main.step"
wrapper_name:
	.asciz "main.step"
spin_name:
	.asciz "main.spin"
values:	.byte 0
depths:	.byte 2, 2, 0 /* two instructions */
	.balign 8
index:	.long step - text, step_record - index
	.long wrapper - text, wrapper_record - index
	.long spin - text, spin_record - index
	.long end - text
	record step, 0, 0
	record wrapper, WRAPPER, 0
	record spin, 0, ASSEMBLY

	.section .go.module, "aw"
	.balign 8
	.quad table
	.fill 21, 8, 0
	.quad text

// SPDX-License-Identifier: MIT
// What makes fragile.c fragile, where a look at its executable would not find it.

extern "C" void library_throw()
{
	throw 1;
}

extern "C" int library_catch(void (*callback)())
{
	try {
		callback();
	} catch (int thrown) {
		return thrown;
	}
	return 0;
}

// leave_for(FROM, TO) saves the stack pointer at FROM, and returns on the stack at TO.
#ifdef __x86_64__
__asm__(".text\n"
	".globl leave_for; .type leave_for, @function\n"
	"leave_for: push %rbx; push %rbp; mov %rsp, (%rdi); mov %rsi, %rsp; pop %rbp; pop %rbx; ret\n");
#else
__asm__(".text\n"
	".balign 4\n"
	".globl leave_for; .type leave_for, %function\n"
	"leave_for: stp x29, x30, [sp, -16]!; mov x2, sp; str x2, [x0]; mov sp, x1\n"
	"ldp x29, x30, [sp], 16; ret\n");
#endif

// SPDX-License-Identifier: MIT
/*
 * C with nothing to unwind, that a return probe would still harm. It is built once for each HAZARD:
 * 1 switches stacks by hand, 2 prints how deep backtrace() finds it, and 3 can load plug-ins.
 */
#include <dlfcn.h>
#include <execinfo.h>

#include "workload.h"

#ifndef HAZARD
#define HAZARD 1
#endif

#if HAZARD == 1

/* Saves the stack pointer at @from, and returns on the stack at @to. */
#ifdef __x86_64__
#define SAVED_WORDS 2 /* below the return address */
__asm__(".text\n"
	"leave_for: push %rbx; push %rbp; mov %rsp, (%rdi); mov %rsi, %rsp; pop %rbp; pop %rbx; ret\n");
#else
#define SAVED_WORDS 1
__asm__(".text\n"
	".balign 4\n"
	"leave_for: stp x29, x30, [sp, -16]!; mov x2, sp; str x2, [x0]; mov sp, x1\n"
	"ldp x29, x30, [sp], 16; ret\n");
#endif
void leave_for(void **from, void *to);

static void *main_stack, *side_stack, *side[4096] __attribute__((aligned(16)));
static volatile int turns;

__attribute__((noinline)) void fragile_yield(void)
{
	leave_for(&side_stack, main_stack);
	turns++;
}

static void run_side(void)
{
	for (;;)
		fragile_yield();
}

__attribute__((noinline)) int fragile_step(void)
{
	if (!side_stack) {
		side[4088 + SAVED_WORDS] = run_side;
		side_stack = &side[4088];
	}
	leave_for(&main_stack, side_stack);
	return turns;
}

#else

__attribute__((noinline)) int fragile_step(void)
{
	void *frames[16];

	return HAZARD == 2 ? backtrace(frames, 16) + 1 : HAZARD == 3 && dlopen(NULL, RTLD_NOW);
}

#endif

int main(void)
{
	for (int turn = 0; turn < 5; turn++)
		printf("%d\n", fragile_step());
	return 0;
}

// SPDX-License-Identifier: MIT
/* Plain C whose output changes, or that dies, if a return address on its stack is replaced. */
#include <execinfo.h>
#include <stdio.h>

#define PROBED __attribute__((noinline))

#ifdef __x86_64__
#define SAVED_WORDS 2 /* that leave_for() keeps below the return address */
#else
#define SAVED_WORDS 1
#endif

void leave_for(void **from, void *to);
void library_throw(void);
int library_catch(void (*callback)(void));

static void *main_stack, *side_stack, *side[4096] __attribute__((aligned(16)));
static volatile int turns;

PROBED void fragile_yield(void)
{
	leave_for(&side_stack, main_stack);
	turns++;
}

static void run_side(void)
{
	for (;;)
		fragile_yield();
}

PROBED int fragile_resume(void)
{
	if (!side_stack) {
		side[4088 + SAVED_WORDS] = run_side;
		side_stack = &side[4088];
	}
	leave_for(&main_stack, side_stack);
	return turns;
}

PROBED int fragile_depth(void)
{
	void *frames[16];

	return backtrace(frames, 16) + turns;
}

PROBED void fragile_callback(void)
{
	library_throw();
	puts("not reached");
}

PROBED static void touch(const long *values)
{
	__asm__ volatile("" ::"r"(values) : "memory");
}

/* With retpolines, each goto is a jump to a function while a variable is on top of the stack. */
PROBED long fragile_interpret(const unsigned char *code)
{
	static const void *const operations[] = { &&add, &&triple, &&end };
	long values[2] = { turns, 1 };

	goto *operations[*code++];
add:
	touch(values);
	values[0] += values[1];
	goto *operations[*code++];
triple:
	touch(values);
	values[0] *= 3;
	goto *operations[*code++];
end:
	return values[0];
}

int main(void)
{
	static unsigned char code[] = { 0, 1, 0, 0, 1, 2 };

	for (int turn = 0; turn < 5; turn++) {
		printf("%d ", fragile_resume());
		printf("%d ", fragile_depth());
		printf("%d ", library_catch(fragile_callback));
		printf("%ld\n", fragile_interpret(code));
	}
	return 0;
}

// SPDX-License-Identifier: MIT
/*
 * For each line "WHAT COUNT" that it reads, makes that many and prints the nanoseconds that one
 * took. WHAT is switch, syscall, function, operation (a function with a system call in it) or
 * paced (switches, 200,000 a second). Pin it to one CPU.
 */
#include <sys/syscall.h>

#include "workload.h"

static int ping[2], pong[2];

/* As most functions do, it begins with a push. Its one exit is timed_function_exit. */
__asm__(".text\n"
	".type timed_function, %function\n"
	".type timed_function_exit, %function\n"
#ifdef __x86_64__
	"timed_function: push %rbp; pop %rbp\n"
#else
	"timed_function: nop\n"
#endif
	"timed_function_exit: ret\n"
	".size timed_function, . - timed_function\n");
void timed_function(void);

__attribute__((noinline)) void timed_operation(void)
{
	require(syscall(SYS_getppid) > 0, "getppid");
}

static void pass(int to, int from)
{
	char byte = 0;

	require(write(to, &byte, 1) == 1 && read(from, &byte, 1) == 1, "pipe");
}

static void echo(void)
{
	char byte;

	close(ping[1]);
	while (read(ping[0], &byte, 1) == 1 && write(pong[1], &byte, 1) == 1)
		;
	_exit(0);
}

int main(void)
{
	char line[64];

	require(!pipe(ping) && !pipe(pong), "pipe");
	if (!fork())
		echo();
	setvbuf(stdout, NULL, _IOLBF, 0);
	puts("ready");
	while (fgets(line, sizeof(line), stdin) && strchr(line, ' ')) {
		long count = number(strchr(line, ' '));
		long long began = now();

		if (!strncmp(line, "switch", 6))
			for (long i = 0; i < count; i += 2)
				pass(ping[1], pong[0]);
		else if (!strncmp(line, "paced", 5))
			for (long i = 0; i < count; i += 2, spin_until(began + i * 5000))
				pass(ping[1], pong[0]);
		else if (!strncmp(line, "operation", 9))
			for (long i = 0; i < count; i++)
				timed_operation();
		else if (!strncmp(line, "function", 8))
			for (long i = 0; i < count; i++)
				timed_function();
		else
			for (long i = 0; i < count; i++)
				syscall(SYS_getppid);
		printf("%.1f\n", (double)(now() - began) / (double)count);
	}
	return 0;
}

// SPDX-License-Identifier: MIT
/*
 * For each line "switch COUNT" or "syscall COUNT" that it reads, makes that many and prints the
 * nanoseconds that one took. "paced COUNT" makes 200,000 switches a second. Pin it to one CPU.
 */
#include <sys/syscall.h>

#include "workload.h"

static int ping[2], pong[2];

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
		else
			for (long i = 0; i < count; i++)
				syscall(SYS_getppid);
		printf("%.1f\n", (double)(now() - began) / (double)count);
	}
	return 0;
}

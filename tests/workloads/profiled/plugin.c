// SPDX-License-Identifier: MIT
/* A library that is built twice, the same but for one function's name. */

#ifndef WORK
#define WORK work
#endif

static volatile long sink;

__attribute__((noinline)) void WORK(void)
{
	for (int i = 0; i < 500000; i++)
		sink += i;
}

void run(void)
{
	WORK();
}

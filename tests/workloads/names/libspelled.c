// SPDX-License-Identifier: MIT
/* A library with a USDT probe, for a program that has none. */
#include <sys/sdt.h>

void spelled_tick(void);

void spelled_tick(void)
{
	DTRACE_PROBE(spelled, tick);
}

/* SPDX-License-Identifier: MIT */
/*
 * Runs a few functions as if on different CPUs, once for each order of their accesses to shared
 * memory. The code under test needs no changes: it is compiled with -fsanitize=thread, which puts a
 * call before each access, and explorer.c answers those calls in place of the sanitizer's library.
 * Accesses are sequentially consistent, so a missing memory barrier is not found.
 */
#pragma once

#include <stddef.h>

#define MAX_ACTORS 3

struct race {
	void (*prepare)(void); /* before each run */
	void (*actors[MAX_ACTORS])(void);
	void (*check)(void); /* after each run */
	/* The most times in a run that an actor is stopped when it could have gone on. */
	int preemptions;
	struct {
		const void *start;
		size_t size;
	} shared[2];
};

void explore(const struct race *race);

/* The index of the actor that is running, or 0 outside a run. */
unsigned int current_actor(void);

/* The running actor sleeps, so the others get a turn that is not counted as a preemption. */
void actor_sleep(void);

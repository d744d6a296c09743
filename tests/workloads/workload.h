/* SPDX-License-Identifier: MIT */
/*
 * A workload says "ready", waits for a line, works, says "done", and waits for end of file. While
 * it waits the kernel's counters for it stand still, so a test can read them on both sides.
 */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define MS 1000000LL

static inline void require(int holds, const char *what)
{
	if (!holds) {
		perror(what);
		_exit(99);
	}
}

static inline long long now_on(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000 * MS + now.tv_nsec;
}

static inline long long now(void)
{
	return now_on(CLOCK_MONOTONIC);
}

static inline void spin_until(long long end)
{
	while (now() < end)
		;
}

static inline long number(const char *text)
{
	return strtol(text, NULL, 10);
}

/* The time for which this thread has waited for a CPU, as the kernel counts it. */
static inline long long waited_ns(void)
{
	FILE *file = fopen("/proc/thread-self/schedstat", "r");
	char text[96], *second;

	require(file && fgets(text, sizeof(text), file), "schedstat");
	fclose(file);
	second = strchr(text, ' ');
	return number(second ? second : "");
}

/* The time for which this thread has been running or runnable. */
static inline long long busy_ns(void)
{
	return waited_ns() + now_on(CLOCK_THREAD_CPUTIME_ID);
}

/*
 * A clock that moves only while this thread is neither running nor runnable. Reading the CPU clock
 * can end the thread's turn, and the readings are taken again if a wait came between them.
 */
static inline long long asleep_ns(void)
{
	long long waited, rest;

	do {
		waited = waited_ns();
		rest = now() - now_on(CLOCK_THREAD_CPUTIME_ID);
	} while (waited != waited_ns());
	return rest - waited;
}

struct mode {
	const char *name;
	void (*work)(void);
};

/* @modes ends with one that has no name. */
static inline void (*mode_named(const struct mode *modes, const char *name))(void)
{
	while (modes->name && strcmp(modes->name, name) != 0)
		modes++;
	require(modes->name != NULL, "no such mode");
	return modes->work;
}

static inline void say_and_wait(const char *word)
{
	int got;

	puts(word);
	fflush(stdout);
	do
		got = getchar();
	while (got != '\n' && got != EOF);
}

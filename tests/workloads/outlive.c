// SPDX-License-Identifier: MIT
/*
 * outlive MODE: calls a function 20 times, in a process that has changed under the probes.
 *
 *   move-first, move-later  its code is in anonymous memory, from before "ready" or from after it
 *   exit-first, exit-later  its main thread exits, likewise
 *   exec                    another thread execs it anew, as "again", between 20 calls and 20 more
 */
#include <pthread.h>
#include <sys/mman.h>

#include "workload.h"

#define LARGEST_PAGE 65536

static const char *mode;
static pthread_t main_thread;
static volatile int calls;

__attribute__((noinline, aligned(LARGEST_PAGE), section("movable"))) void outlive_step(void)
{
	calls++;
}

/* As a program does that puts its code on huge pages. */
static void move_code(void)
{
	size_t size = (size_t)getpagesize();
	char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	require(copy != MAP_FAILED, "mmap");
	memcpy(copy, outlive_step, size);
	__builtin___clear_cache(copy, copy + size);
	require(!mprotect(copy, size, PROT_READ | PROT_EXEC), "mprotect");
	require(mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, outlive_step) != MAP_FAILED,
		"mremap");
}

static void *work(void *unused)
{
	if (!strncmp(mode, "exit", 4))
		pthread_join(main_thread, NULL);
	if (strstr(mode, "-first"))
		say_and_wait("ready");
	for (int turn = 0; turn < 20; turn++)
		outlive_step();
	if (!strcmp(mode, "exec"))
		execl("/proc/thread-self/exe", "outlive", "again", NULL);
	say_and_wait("done");
	exit(0);
}

int main(int argc, char **argv)
{
	pthread_t worker;

	mode = argc > 1 ? argv[1] : "";
	main_thread = pthread_self();
	if (!strstr(mode, "-first") && strcmp(mode, "again") != 0)
		say_and_wait("ready");
	if (!strncmp(mode, "move", 4))
		move_code();
	require(!pthread_create(&worker, NULL, work, NULL), "pthread_create");
	if (!strncmp(mode, "exit", 4))
		pthread_exit(NULL);
	pthread_join(worker, NULL);
	return 1;
}

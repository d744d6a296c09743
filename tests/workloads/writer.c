// SPDX-License-Identifier: MIT
/*
 * writer MODE COUNT [FILE]: two threads each make COUNT writes, between the USDT probes posix:write
 * and posix:write_end. The mode adds a delay, or leaves something out.
 */
#define _SDT_HAS_SEMAPHORES 1

#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>
#include <sys/sdt.h>

#include "workload.h"

/* Without a tracer to raise them, the probes are not even reached. */
__attribute__((section(".probes"))) volatile unsigned short posix_write_semaphore,
	posix_write_end_semaphore;

static const char *mode, *path = "/dev/null";
static long count;

static bool is(const char *name)
{
	return !strcmp(mode, name);
}

__attribute__((noinline)) void store(int fd, long turn)
{
	/* One probe, in two places. */
	if (posix_write_semaphore && turn % 2)
		STAP_PROBE(posix, write);
	else if (posix_write_semaphore)
		STAP_PROBE1(posix, write, turn);
	if (is("slow-start"))
		usleep(5000);
	if (!is("skip") || turn % 10)
		require(pwrite(fd, "x", 1, turn) == 1, "pwrite");
	if (is("slow-end"))
		usleep(5000);
	if (is("skip") && turn == count - 1)
		pthread_exit(NULL);
	if (posix_write_end_semaphore && !(is("skip") && turn % 10 == 5))
		STAP_PROBE(posix, write_end);
}

static void *write_all(void *unused)
{
	int fd = open(path, O_WRONLY | O_CREAT, 0600);

	require(fd >= 0, path);
	for (long turn = 0; turn < count; turn++)
		store(fd, turn);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[2];

	require(argc > 2, "usage: writer MODE COUNT [FILE]");
	mode = argv[1];
	count = number(argv[2]);
	path = argc > 3 ? argv[3] : path;
	say_and_wait("ready");
	for (int i = 0; i < 2; i++)
		require(!pthread_create(&threads[i], NULL, write_all, NULL), "pthread_create");
	for (int i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
	printf("raised %d\n", posix_write_semaphore);
	say_and_wait("done");
	printf("raised %d\n", posix_write_semaphore);
	say_and_wait("again");
	return 0;
}

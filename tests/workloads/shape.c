// SPDX-License-Identifier: MIT
/*
 * shape [TURNS]: a call tree of a known shape, on two threads, with a write at its bottom. It
 * prints the nanoseconds that its turns took. It is built without optimization, with and without
 * -pg.
 */
#include <fcntl.h>
#include <pthread.h>

#include "workload.h"

static int fd;

void checksum(void)
{
}

void flush(void)
{
	require(pwrite(fd, "x", 1, 0) == 1, "pwrite");
	getppid();
}

void parse(void)
{
	checksum();
	checksum();
}

void nap(void)
{
	usleep(2000);
}

void handle(long turn)
{
	parse();
	checksum();
	if (turn % 2)
		flush();
	if (turn == 3)
		nap();
}

void *serve(void *turns)
{
	for (long turn = 0; turn < (long)turns; turn++)
		handle(turn);
	return NULL;
}

int main(int argc, char **argv)
{
	long turns = argc > 1 ? number(argv[1]) : 10;
	pthread_t other;
	long long began;

	fd = open("/dev/null", O_WRONLY);
	require(!pthread_create(&other, NULL, serve, (void *)4), "pthread_create");
	pthread_join(other, NULL);
	began = now();
	serve((void *)turns);
	printf("%lld\n", now() - began);
	return 0;
}

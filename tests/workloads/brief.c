// SPDX-License-Identifier: MIT
/*
 * brief light|churn COUNT: starts COUNT threads, one after another. A light one works in the kernel
 * for less than a timer tick and then sleeps on; the other kind exits at once.
 */
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/resource.h>

#include "workload.h"

static sem_t worked;
static int source;

static void *work_lightly(void *unused)
{
	char bytes[16384];

	while (now_on(CLOCK_THREAD_CPUTIME_ID) < MS * 7 / 10)
		require(read(source, bytes, sizeof(bytes)) > 0, "read");
	sem_post(&worked);
	pause();
	return NULL;
}

static void *exit_at_once(void *unused)
{
	return NULL;
}

static long long ns_of(struct timeval time)
{
	return time.tv_sec * 1000 * MS + time.tv_usec * 1000;
}

int main(int argc, char **argv)
{
	struct rusage before, after;
	pthread_attr_t small;

	require(argc == 3, "usage: brief light|churn COUNT");
	source = open("/dev/urandom", O_RDONLY);
	sem_init(&worked, 0, 0);
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 256 << 10);
	say_and_wait("ready");
	getrusage(RUSAGE_SELF, &before);
	for (long i = 0; i < number(argv[2]); i++) {
		int light = !strcmp(argv[1], "light");
		pthread_t thread;

		require(!pthread_create(&thread, &small, light ? work_lightly : exit_at_once, NULL),
			"pthread_create");
		require(!(light ? sem_wait(&worked) : pthread_join(thread, NULL)), "wait");
	}
	getrusage(RUSAGE_SELF, &after);
	printf("user_ns %lld\nsystem_ns %lld\n", ns_of(after.ru_utime) - ns_of(before.ru_utime),
	       ns_of(after.ru_stime) - ns_of(before.ru_stime));
	say_and_wait("done");
	return 0;
}

// SPDX-License-Identifier: MIT
/*
 * burn MODE MILLISECONDS [NAME]: uses a CPU in a known way. NAME is taken before the work starts.
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/timerfd.h>

#include "workload.h"

static long long end;

static void spin(void)
{
	spin_until(end);
}

/* A quarter of a CPU, in slices long enough for the cost of waking up not to count. */
static void duty(void)
{
	long long asleep = asleep_ns();

	while (now() < end) {
		spin_until(now() + 25 * MS);
		usleep(75000);
	}
	printf("slept %lld\n", asleep_ns() - asleep);
}

/* Wakes a thousand times a second, to do nothing. */
static void pester(void)
{
	while (now() < end)
		usleep(1000);
}

/* Spins under a 10 kHz timer. Reading a timerfd is what starts its next period. */
static void timer(void)
{
	struct itimerspec period = { { 0, MS / 10 }, { 0, MS / 10 } };
	int fd = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK);
	unsigned long long expirations;

	require(fd >= 0 && !timerfd_settime(fd, 0, &period, NULL), "timerfd");
	while (now() < end)
		if (read(fd, &expirations, sizeof(expirations)) > 0)
			spin_until(now() + MS / 20);
}

/* A loopback packet is received in a softirq, on top of its sender. */
static void packets(void)
{
	struct sockaddr_in self = { .sin_family = AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	socklen_t size = sizeof(self);
	int fd = socket(AF_INET, SOCK_DGRAM, 0);
	char byte = 0;

	require(!bind(fd, (struct sockaddr *)&self, size) &&
			!getsockname(fd, (struct sockaddr *)&self, &size) &&
			!connect(fd, (struct sockaddr *)&self, size),
		"socket");
	while (now() < end)
		require(send(fd, &byte, 1, 0) == 1 && recv(fd, &byte, 1, 0) == 1, "loopback");
}

/* Spins on each CPU in turn. */
static void hop(void)
{
	for (long turn = 0; now() < end; turn++) {
		cpu_set_t one;

		CPU_ZERO(&one);
		CPU_SET(turn % sysconf(_SC_NPROCESSORS_ONLN), &one);
		sched_setaffinity(0, sizeof(one), &one);
		spin_until(now() + 20 * MS);
	}
}

static void *named_spinner(void *name)
{
	prctl(PR_SET_NAME, name);
	spin();
	return NULL;
}

static void threads(void)
{
	pthread_t first, second;

	require(!pthread_create(&first, NULL, named_spinner, "first"), "pthread_create");
	require(!pthread_create(&second, NULL, named_spinner, "second"), "pthread_create");
	pthread_join(first, NULL);
	pthread_join(second, NULL);
}

static void *last_spinner(void *unused)
{
	spin();
	exit(7);
}

/* The main thread goes first, and the process lives on without it. */
static void headless(void)
{
	pthread_t thread;

	require(!pthread_create(&thread, NULL, last_spinner, NULL), "pthread_create");
	pthread_exit(NULL);
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "spin", spin },	  { "duty", duty },	{ "timer", timer },
		{ "packets", packets },	  { "hop", hop },	{ "threads", threads },
		{ "headless", headless }, { "pester", pester }, { 0 },
	};
	void (*work)(void) = mode_named(modes, argc > 2 ? argv[1] : "");

	say_and_wait("ready");
	if (argc > 3)
		prctl(PR_SET_NAME, argv[3]);
	end = now() + number(argv[2]) * MS;
	work();
	say_and_wait("done");
	return 0;
}

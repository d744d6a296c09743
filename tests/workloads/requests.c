// SPDX-License-Identifier: MIT
/* requests MODE [ARG]: calls that are slow for known reasons, among fast ones. Pin it to a CPU. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "workload.h"

#define PROBED __attribute__((noinline))
#define SLOW_MS 150

enum request {
	FAST,
	SLEEPS,
	COMPUTES,
	CROWDED,
	BLOCKS,
	LINGERS
};

static const char *argument;
static int to_neighbour[2];
static volatile sig_atomic_t released;

static void compute(long long ns)
{
	for (long long end = now_on(CLOCK_THREAD_CPUTIME_ID) + ns;
	     now_on(CLOCK_THREAD_CPUTIME_ID) < end;)
		spin_until(now() + MS / 10);
}

static void nap(long long ns)
{
	nanosleep(&(struct timespec){ ns / (1000 * MS), ns % (1000 * MS) }, NULL);
}

/*
 * The timer starts while the thread is still running and can fire late, so the sleep is not as long
 * as was asked for. This says its bounds, from the kernel's figures, as NAME_TID_least and _most.
 */
static void nap_and_say(const char *name, long long ns)
{
	long long first = now(), busy = busy_ns(), began = now(), least, most;

	nap(ns);
	least = now() - began;
	busy = busy_ns() - busy;
	most = now() - first;
	printf("%s_%d_least %lld\n%s_%d_most %lld\n", name, gettid(), least - busy, name, gettid(),
	       most - busy);
}

/* The clock, and the scheduler's own figures for this thread. */
struct figures {
	long long total, cpu, wait;
};

/* Adds the present figures to @sum, times @sign. */
static void add_figures(struct figures *sum, int sign)
{
	sum->wait += sign * waited_ns();
	sum->cpu += sign * now_on(CLOCK_THREAD_CPUTIME_ID);
	sum->total += sign * now();
}

static struct figures *inside; /* if it is set, handle() measures itself */

PROBED int handle(enum request request)
{
	char byte = 0;

	if (inside)
		add_figures(inside, -1);
	if (request == SLEEPS)
		nap_and_say("handle", SLOW_MS * MS);
	if (request == COMPUTES)
		compute(SLOW_MS * MS);
	if (request == CROWDED) {
		require(write(to_neighbour[1], &byte, 1) == 1, "write");
		while (!waitpid(-1, NULL, WNOHANG))
			compute(MS);
	}
	if (request == BLOCKS)
		require(flock(open(argument, O_RDONLY), LOCK_EX) == 0, "flock");
	if (request == LINGERS)
		for (say_and_wait("asleep"); !released;)
			;
	if (inside)
		add_figures(inside, 1);
	return byte;
}

static void say(const char *name, const char *bound, const struct figures *figures)
{
	printf("%s_%s_total %lld\n", name, bound, figures->total);
	printf("%s_%s_oncpu %lld\n", name, bound, figures->cpu);
	printf("%s_%s_wait %lld\n", name, bound, figures->wait);
}

/* It can lose its CPU between a probe and a reading, so it reads on both sides of each probe. */
static void handle_and_say(const char *name, enum request request)
{
	static struct figures least;
	struct figures most = { 0 };

	least = most;
	inside = &least;
	add_figures(&most, -1);
	handle(request);
	add_figures(&most, 1);
	inside = NULL;
	say(name, "least", &least);
	say(name, "most", &most);
}

/* It far outweighs its parent, which stays runnable until it has ended. */
static void start_neighbour(void)
{
	char byte;

	require(!pipe(to_neighbour), "pipe");
	if (fork())
		return;
	close(to_neighbour[1]);
	prctl(PR_SET_NAME, "neighbour");
	setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) - 15);
	if (read(to_neighbour[0], &byte, 1) == 1)
		compute(SLOW_MS * MS);
	_exit(0);
}

/* ARG is the cgroup.procs of a cgroup with a quota. */
static void mixed(void)
{
	start_neighbour();
	for (int i = 0; i < 96; i++) {
		handle(FAST);
		if (i == 20)
			handle_and_say("sleeps", SLEEPS);
		if (i == 40)
			handle_and_say("computes", COMPUTES);
		if (i == 60)
			handle_and_say("crowded", CROWDED);
	}
	require(write(open(argument, O_WRONLY), "0", 1) == 1, argument);
	handle_and_say("throttled", COMPUTES);
}

PROBED int serve(void)
{
	nap_and_say("serve", SLOW_MS / 3 * MS);
	for (int i = 0; i < 20; i++)
		handle(i == 10 ? SLEEPS : FAST);
	compute(10 * MS);
	return 0;
}

static void *serve_once(void *unused)
{
	serve();
	return NULL;
}

static void nested(void)
{
	pthread_t threads[3];

	for (int i = 0; i < 3; i++)
		pthread_create(&threads[i], NULL, serve_once, NULL);
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
}

PROBED int enter_and_block(void)
{
	return handle(BLOCKS) + 1;
}

/* ARG is locked by somebody else. */
static void blocks(void)
{
	nap(SLOW_MS * MS);
	syscall(SYS_flock, -1, 0);
	enter_and_block();
}

static void release(int signal)
{
	released = 1;
}

/* The first call sleeps until a line comes, and then spins until SIGUSR1. The second computes. */
static void lingers(void)
{
	signal(SIGUSR1, release);
	handle(LINGERS);
	handle(COMPUTES);
}

/* Each is slow by a threshold of a few microseconds. One of the last is far slower. */
static void flood(void)
{
	for (int i = 0; i < 3000; i++)
		handle(i == 2900 ? SLEEPS : FAST);
}

PROBED int parse(void)
{
	return getppid() > 0;
}

PROBED int plan(void)
{
	return getuid() > 0;
}

/* It sleeps if it is given a name to say. */
PROBED int execute(const char *slow)
{
	if (slow)
		nap_and_say(slow, SLOW_MS * MS);
	return 0;
}

PROBED int reply(void)
{
	return getgid() > 0;
}

/* A commit has no plan. The last statement is left open. */
static void statements(void)
{
	for (int i = 0; i < 10; i++) {
		parse();
		if (i != 5)
			plan();
		execute(i == 5 ? "commit" : i == 7 ? "query" : NULL);
		reply();
	}
	parse();
	nap(SLOW_MS * MS);
}

/* Sleeps for ARG milliseconds, over and over, until it is killed. */
static void paced(void)
{
	for (;;)
		nap(number(argument) * MS);
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "mixed", mixed },   { "nested", nested },
		{ "blocks", blocks }, { "lingers", lingers },
		{ "flood", flood },   { "statements", statements },
		{ "paced", paced },   { 0 },
	};
	void (*work)(void) = mode_named(modes, argc > 1 ? argv[1] : "");

	argument = argv[2];
	say_and_wait("ready");
	work();
	say_and_wait("done");
	return 0;
}

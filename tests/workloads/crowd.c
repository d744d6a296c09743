// SPDX-License-Identifier: MIT
/* crowd MODE COUNT: that many of something at once, or one after another. */
#include <errno.h>
#include <linux/sched.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "workload.h"

#define SPIN_NS 200000
#define STEP_NS 20000 /* between readings of the CPU clock, each of which makes a trace record */

static long count;
static int gate[2], arrivals[2];

static void *take_part(void *unused)
{
	char byte = 0;

	require(write(arrivals[1], &byte, 1) == 1 && read(gate[0], &byte, 1) == 0, "gate");
	for (long long end = now_on(CLOCK_THREAD_CPUTIME_ID) + SPIN_NS;
	     now_on(CLOCK_THREAD_CPUTIME_ID) < end;)
		for (long long step = now_on(CLOCK_MONOTONIC) + STEP_NS;
		     now_on(CLOCK_MONOTONIC) < step;)
			;
	return NULL;
}

static void open_gate(void)
{
	char byte;

	for (long i = 0; i < count; i++)
		require(read(arrivals[0], &byte, 1) == 1, "arrival");
	say_and_wait("ready");
	close(gate[1]);
}

/* All are alive and asleep when it is ready. Then each spins for a moment, and ends. */
static void threads(void)
{
	pthread_t *all = calloc((size_t)count, sizeof(*all));
	pthread_attr_t small;

	require(all && !pthread_attr_init(&small) && !pthread_attr_setstacksize(&small, 1 << 17),
		"attributes");
	for (long i = 0; i < count; i++)
		require(!pthread_create(&all[i], &small, take_part, NULL), "pthread_create");
	open_gate();
	for (long i = 0; i < count; i++)
		pthread_join(all[i], NULL);
	free(all);
}

static void processes(void)
{
	for (long i = 0; i < count; i++) {
		pid_t pid = fork();

		require(pid >= 0, "fork");
		if (!pid) {
			close(gate[1]);
			take_part(NULL);
			_exit(0);
		}
	}
	open_gate();
	while (wait(NULL) > 0)
		;
}

/* Each child takes the PID of the one before, if that is still free. Statuses count up. */
static void reuse(void)
{
	pid_t pid = 0;

	say_and_wait("ready");
	for (long i = 0; i < count; i++) {
		struct clone_args args = { .exit_signal = SIGCHLD,
					   .set_tid = pid ? (size_t)&pid : 0,
					   .set_tid_size = pid != 0 };

		pid = (pid_t)syscall(SYS_clone3, &args, sizeof(args));
		pid = pid < 0 && errno == EEXIST ? fork() : pid;
		if (!pid)
			_exit((int)(i % 256));
		require(pid > 0 && waitpid(pid, NULL, 0) == pid, "child");
	}
}

static void *ask_parent(void *unused)
{
	getppid();
	return NULL;
}

/* For each line that it reads: as many threads, and as many children, which soon have new names. */
static void churn(void)
{
	long serial = 0;

	for (say_and_wait("ready"); !feof(stdin); say_and_wait("done")) {
		for (long i = 0; i < count; i++, serial++) {
			pid_t pid = fork();
			pthread_t thread;
			char name[32];

			if (!pid) {
				snprintf(name, sizeof(name), "child-%ld", serial % 2 ? serial : 0);
				prctl(PR_SET_NAME, name);
				ask_parent(NULL);
				_exit(0);
			}
			require(pid > 0 && waitpid(pid, NULL, 0) == pid &&
					!pthread_create(&thread, NULL, ask_parent, NULL) &&
					!pthread_join(thread, NULL),
				"child");
		}
	}
}

/* System calls that do not exist, each with a number of its own. */
static void numbers(void)
{
	say_and_wait("ready");
	for (long i = 0; i < count; i++)
		syscall(100000 + i);
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "threads", threads }, { "processes", processes }, { "reuse", reuse },
		{ "churn", churn },	{ "numbers", numbers },	    { 0 },
	};

	require(argc == 3 && !pipe(gate) && !pipe(arrivals), "usage: crowd MODE COUNT");
	count = number(argv[2]);
	mode_named(modes, argv[1])();
	say_and_wait("done");
	return 0;
}

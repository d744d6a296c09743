// SPDX-License-Identifier: MIT
/*
 * jobs COUNT WAY=CGROUP...: for each pair, runs COUNT children of 1 ms, one after another. They
 * exit with the pair's number, from 1. The ways are:
 *   born   each is cloned into CGROUP
 *   alone  the same, once CGROUP is empty
 *   moved  each moves itself there, and CGROUP exists only for as long as that child does
 */
#include <fcntl.h>
#include <linux/sched.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "workload.h"

static void work_and_exit(int status)
{
	long long end = now_on(CLOCK_PROCESS_CPUTIME_ID) + MS;

	while (now_on(CLOCK_PROCESS_CPUTIME_ID) < end)
		;
	_exit(status);
}

/* On newer kernels a child that has been reaped stays in its cgroup until its last switch. */
static void await_empty(const char *path)
{
	int cgroup = open(path, O_RDONLY | O_DIRECTORY);
	int events = openat(cgroup, "cgroup.events", O_RDONLY);
	char text[64] = "";

	while (!strstr(text, "populated 0")) {
		usleep(100);
		require(pread(events, text, sizeof(text) - 1, 0) > 0, path);
	}
	close(events);
	close(cgroup);
}

static void run_born(const char *path, int status)
{
	int cgroup = open(path, O_RDONLY | O_DIRECTORY);
	struct clone_args args = {
		.flags = CLONE_INTO_CGROUP,
		.exit_signal = SIGCHLD,
		.cgroup = (unsigned int)cgroup,
	};
	long pid = syscall(SYS_clone3, &args, sizeof(args));

	if (!pid)
		work_and_exit(status);
	close(cgroup);
	require(pid > 0 && wait(NULL) == pid, path);
}

static void run_moved(const char *path, int status)
{
	pid_t pid;

	require(!mkdir(path, 0755), path);
	pid = fork();
	if (!pid) {
		require(!chdir(path) && write(open("cgroup.procs", O_WRONLY), "0", 1) == 1, path);
		work_and_exit(status);
	}
	require(pid > 0 && wait(NULL) == pid && !rmdir(path), path);
}

int main(int argc, char **argv)
{
	require(argc > 2, "usage: jobs COUNT WAY=CGROUP...");
	say_and_wait("ready");
	for (int pair = 2; pair < argc; pair++) {
		const char *path = strchr(argv[pair], '=');

		require(path != NULL, argv[pair]);
		for (long i = 0; i < number(argv[1]); i++) {
			if (!strncmp(argv[pair], "alone=", strlen("alone=")))
				await_empty(path + 1);
			if (!strncmp(argv[pair], "moved=", strlen("moved=")))
				run_moved(path + 1, pair - 1);
			else
				run_born(path + 1, pair - 1);
		}
	}
	say_and_wait("done");
	return 0;
}

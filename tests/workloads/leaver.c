// SPDX-License-Identifier: MIT
/*
 * leaver FROM TO: a child is cloned into the cgroup FROM, forks, and moves itself to the cgroup TO.
 * It says "left PID" of the process that it left behind. Both live until end of file.
 */
#include <fcntl.h>
#include <linux/sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "workload.h"

static void fork_and_move(const char *to)
{
	pid_t left = fork();

	if (!left)
		_exit(getchar() != EOF);
	require(!chdir(to) && write(open("cgroup.procs", O_WRONLY), "0", 1) == 1, to);
	printf("left %d\n", left);
	say_and_wait("done");
	_exit(wait(NULL) != left);
}

int main(int argc, char **argv)
{
	struct clone_args args = { .flags = CLONE_INTO_CGROUP, .exit_signal = SIGCHLD };

	require(argc == 3, "usage: leaver FROM TO");
	args.cgroup = (unsigned int)open(argv[1], O_RDONLY | O_DIRECTORY);
	say_and_wait("ready");
	if (!syscall(SYS_clone3, &args, sizeof(args)))
		fork_and_move(argv[2]);
	return wait(NULL) < 0;
}

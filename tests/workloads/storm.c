// SPDX-License-Identifier: MIT
/* storm COUNT MICROSECONDS: forks children one by one that each spin that long, and reaps them. */
#include <sys/resource.h>
#include <sys/wait.h>

#include "workload.h"

int main(int argc, char **argv)
{
	struct rusage usage;

	require(argc == 3, "usage: storm COUNT MICROSECONDS");
	say_and_wait("ready");
	for (long left = number(argv[1]); left > 0; left--) {
		pid_t pid = fork();

		if (!pid) {
			spin_until(now() + number(argv[2]) * 1000);
			_exit(0);
		}
		require(pid > 0 && waitpid(pid, NULL, 0) == pid, "child");
	}
	getrusage(RUSAGE_CHILDREN, &usage);
	printf("children_ns %lld\n",
	       (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000 * MS +
		       (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1000);
	say_and_wait("done");
	return 0;
}

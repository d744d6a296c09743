// SPDX-License-Identifier: MIT
/* without-perf COMMAND [ARG...]: runs it with perf_event_open(2) refused. */
#include <errno.h>
#include <sys/syscall.h>

#include "sandbox.h"

int main(int argc, char **argv)
{
	require(argc > 1, "usage: without-perf COMMAND [ARG...]");
	filter_call(SYS_perf_event_open, SECCOMP_RET_ERRNO | EPERM);
	execvp(argv[1], argv + 1);
	perror(argv[1]);
	return 127;
}

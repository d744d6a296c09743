// SPDX-License-Identifier: MIT
/*
 * without-bpf COMMAND [ARG...]: runs it with bpf(2) refused, as a container's seccomp profile does.
 */
#include <errno.h>
#include <sys/syscall.h>

#include "sandbox.h"

int main(int argc, char **argv)
{
	require(argc > 1, "usage: without-bpf COMMAND [ARG...]");
	filter_call(SYS_bpf, SECCOMP_RET_ERRNO | EPERM);
	execvp(argv[1], argv + 1);
	perror(argv[1]);
	return 127;
}

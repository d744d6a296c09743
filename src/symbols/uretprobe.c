// SPDX-License-Identifier: MIT
#include "symbols/uretprobe.h"

#ifdef __x86_64__

#include <errno.h>
#include <seccomp.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#define CALL_URETPROBE 335
#define FIRST_RELEASE "6.11"

/* The kernel sends SIGILL to a process that makes the call from anywhere but a return probe. */
static void on_illegal_call(int signal)
{
}

static bool call_fails_with(int error)
{
	return syscall(CALL_URETPROBE) < 0 && errno == error;
}

/* Run this in a child process, because a seccomp filter cannot be removed. */
static bool filter_sees_call(void)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
	struct utsname system;

	signal(SIGILL, on_illegal_call);
	uname(&system);
	/* Either the kernel has no such call, or a filter that procstat runs under has answered. */
	if (call_fails_with(ENOSYS))
		return prctl(PR_GET_SECCOMP) > 0 && strverscmp(system.release, FIRST_RELEASE) > 0;
	if (seccomp_rule_add_exact(filter, SCMP_ACT_ERRNO(EDOM), CALL_URETPROBE, 0) ||
	    seccomp_load(filter))
		return true;
	return call_fails_with(EDOM);
}

bool uretprobe_hits_seccomp(void)
{
	static int status = -1;
	pid_t child;

	if (status >= 0)
		return status;
	/* A fork with no exit signal, so the child's status is kept even if SIGCHLD is ignored. */
	child = (pid_t)syscall(SYS_clone, 0, NULL, NULL, NULL, 0);
	if (!child)
		_exit(filter_sees_call());
	if (child > 0)
		waitpid(child, &status, __WALL);
	return status;
}

#else

bool uretprobe_hits_seccomp(void)
{
	return false;
}

#endif

// SPDX-License-Identifier: MIT
#include "tracefs/watchdog.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tracefs/cleanup.h"
#include "util/file.h"

/* A dying process closes its files one by one, and an instance is busy until the last has gone. */
#define ATTEMPTS 100
#define PAUSE_US 100000
#define LAST_WAIT_US 2000000

static bool watch(const struct session *session, int lifeline)
{
	sigset_t all;
	char dismissed;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	setsid(); /* out of reach of a SIGKILL for procstat's process group */
	prctl(PR_SET_NAME, "tracefs-guard");
	/* A reader of procstat's pipe then sees end-of-file at once. */
	close_all_but(session->root, session->proc, lifeline);
	if (read(lifeline, &dismissed, 1) == 1)
		return true;
	for (int attempt = 0; attempt < ATTEMPTS; attempt++, usleep(PAUSE_US))
		if (session_clean_up(session, true))
			return true;
	return false;
}

int watchdog_start(struct session *session)
{
	int ends[2], cause;
	pid_t child;

	if (pipe2(ends, O_CLOEXEC))
		return -errno;
	child = fork();
	cause = errno;
	if (!child)
		_exit(!watch(session, ends[0]));
	close(ends[0]);
	session->lifeline = ends[1];
	session->watchdog = child > 0 ? child : 0;
	return child > 0 ? 0 : -cause;
}

bool watchdog_stop(struct session *session, bool clean)
{
	int status = 0;

	if (session->lifeline < 0)
		return clean;
	if (clean && session->watchdog && write(session->lifeline, "", 1) < 0)
		debug("the watchdog had gone");
	close(session->lifeline);
	for (int waited = 0; session->watchdog && waited <= LAST_WAIT_US; waited += PAUSE_US) {
		if (waitpid(session->watchdog, &status, clean ? 0 : WNOHANG))
			return clean || !status;
		usleep(PAUSE_US);
	}
	return clean;
}

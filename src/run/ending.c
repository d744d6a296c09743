// SPDX-License-Identifier: MIT
#include "run/ending.h"

#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#define STUCK_MS 2000 /* a reader that takes nothing for this long is stuck */

int run_catch_signals(struct run *run, struct error *error)
{
	struct sigaction hangup;
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGCHLD);
	if (run->target->command.pid) /* SIGQUIT is only forwarded: the command may survive it */
		sigaddset(&signals, SIGQUIT);
	/* If SIGHUP is ignored, as under nohup, it stays so. */
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN)
		sigaddset(&signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	run->signals = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	if (run->signals < 0)
		return error_set(error, -errno, "raise the limit on open files",
				 "cannot wait for signals: %s", strerror(errno));
	return 0;
}

int run_take_signals(struct run *run)
{
	struct command *command = &run->target->command;
	struct signalfd_siginfo signal;
	int stops = 0;

	while (read(run->signals, &signal, sizeof(signal)) == sizeof(signal)) {
		if (signal.ssi_signo == SIGCHLD)
			continue;
		stops += signal.ssi_signo != SIGQUIT;
		if (stops && !run->stop_signal)
			run->stop_signal = (int)signal.ssi_signo;
		/* A terminal signals the command itself; kill(1) signals only procstat. */
		if (command->pid && !command->ended && signal.ssi_code != SI_KERNEL &&
		    (pid_t)signal.ssi_pid != command->pid)
			kill(command->pid, (int)signal.ssi_signo);
	}
	if (command->pid)
		command_poll(command);
	return stops;
}

/* Waits up to @ms for a signal or a ready reader, then flushes. Returns false on a timeout. */
static bool await(struct run *run, int ms)
{
	struct pollfd fds[1 + MAX_SPOOLS] = { { run->signals, POLLIN } };
	int ready = poll(fds, 1 + spools_poll_on(&run->output.spools, fds + 1), ms);

	output_flush(&run->output);
	return ready;
}

/* Waits until the spools are empty. Returns false if a signal made it give up. */
static bool drain(struct run *run)
{
	int patience = STUCK_MS;
	const char *name;

	while (spools_backlog(&run->output.spools, &name)) {
		bool stuck = !await(run, patience);

		/*
		 * After Ctrl-C a person may be reading the output in a pager, so keep waiting. If
		 * another signal ended the run, give up on a stuck reader.
		 */
		if (run_take_signals(run) ||
		    (stuck && run->stop_signal && run->stop_signal != SIGINT))
			return false;
		if (stuck) {
			notice("waiting for %s to be read; a signal gives up on it", name);
			patience = -1;
		}
	}
	return true;
}

static int finish_command(struct run *run)
{
	struct command *command = &run->target->command;

	if (!command->pid || (command->gate >= 0 && !command->ended))
		return 0;
	/* The command may be cleaning up or using the terminal, so do not exit before it does. */
	run_take_signals(run);
	if (run->stop_signal && !command->ended) {
		notice("waiting for the command (PID %d) to exit; signal again to leave it running",
		       command->pid);
		while (!command->ended && await(run, -1) && !run_take_signals(run))
			;
	}
	if (command->ended)
		return command->status;
	notice("the command (PID %d) is left running", command->pid);
	return run->stop_signal ? EXIT_SIGNAL_BASE + run->stop_signal : 0;
}

int run_finish(struct run *run)
{
	bool drained;
	int status;

	if (run->signals < 0) /* the run never began */
		return 0;
	drained = drain(run);
	status = finish_command(run);
	if (drained)
		drain(run);
	return status;
}

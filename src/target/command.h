/* SPDX-License-Identifier: MIT */
/* Launching COMMAND: a child that waits until the probes are live, and then execs. */
#pragma once

#include <sys/types.h>

#include "util/error.h"

#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127
#define EXIT_SIGNAL_BASE 128

struct command {
	char *const *argv;
	pid_t pid;  /* 0 if there is no command */
	int gate;   /* a socket that the child waits on before exec; -1 once it is released */
	bool ended; /* status is set */
	int status; /* as a shell would report it */
};

/*
 * Forks the child, as @user if that is not NULL, and checks that it could run @argv. Call this
 * before changing any signal setting or limit, which the child would inherit. If it fails because
 * the command cannot be run, `ended` and `status` are set.
 */
int command_prepare(struct command *command, char *const *argv, const char *user,
		    struct error *error);

/* Lets the child exec the command. */
void command_release(struct command *command);

/*
 * Sets `ended` and `status` if the child has ended. It is left a zombie, so that /proc still has
 * its final figures.
 */
void command_poll(struct command *command);

/* Ends a child that was never released, and reaps one that has ended. Any other is left running. */
void command_close(struct command *command);

/* SPDX-License-Identifier: MIT */
/* Which program a command line is going to run, worked out without running anything. */
#ifndef SYMBOLS_LAUNCH_H
#define SYMBOLS_LAUNCH_H

#include <limits.h>

struct launch {
	char program[PATH_MAX];
	char *const *arguments; /* those after the last wrapper's; NULL if they are not known */
	/* As the program will have them. Either may be NULL. */
	const char *preload;
	const char *library_path;
};

/*
 * @path is the command's own file, and @arguments those after its name, or NULL. The program is a
 * script's interpreter, or what a wrapper such as env, taskset or the loader is told to run.
 */
void launch_resolve(struct launch *launch, int proc, const char *path, char *const *arguments);

#endif

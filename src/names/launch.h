/* SPDX-License-Identifier: MIT */
/* Which program a command line is going to run, worked out without running anything. */
#pragma once

#include <limits.h>

struct launch {
	char program[PATH_MAX];
	/* LD_PRELOAD and LD_LIBRARY_PATH as the program will get them. Either may be NULL. */
	const char *preload;
	const char *library_path;
};

/*
 * Fills @launch for the command whose file is @path. @arguments are those after the command's name,
 * or NULL. For a script, the program is its interpreter. For a wrapper such as env, taskset or the
 * dynamic loader, it is what the wrapper is told to run.
 */
void launch_resolve(struct launch *launch, int proc, const char *path, char *const *arguments);

/* SPDX-License-Identifier: MIT */
/* The command line. */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include <stdio.h>

#include "account/chain.h"
#include "target/target.h"

enum action {
	ACTION_RUN,
	ACTION_CHECK,
	ACTION_HELP,
	ACTION_VERSION,
};

/* Its strings are argv's. */
struct options {
	enum action action;
	struct target_spec target;
	u64 interval_ns;
	u64 duration_ns;
	u64 top;
	bool quiet;
	bool threads;
	bool args;
	bool failed;
	bool syscalls;
	bool blame;
	bool tree;
	bool hist;
	bool list;
	bool calls;
	u64 kernel_depth;
	u64 min_ns;
	struct vec roots;
	struct vec hides;
	const char *return_probes;
	struct vec functions;
	const char *chain;
	struct vec counts;
	struct vec steps; /* `chain` and `counts`, parsed */
	struct vec counted;
	struct linear_scale scales[SCALES];
	bool verbose;
	bool follow;
	bool no_follow;
	const char *format; /* NULL if not given */
	const char *backend;
	const char *hrtimer;
	struct vec outputs;
	struct vec tables;
	const char *replay;
	bool top_given;
	const char *measuring; /* the name of an option that a replay cannot take */
	struct vec names;
	struct vec pids;
	struct vec cgroups;
	struct vec lhists;
};

/* Returns 0, or -EINVAL for a wrong call. The options are to be released either way. */
int options_parse(struct options *options, int argc, char **argv, struct error *error);
void options_release(struct options *options);
void options_print_help(FILE *file);

#endif

/* SPDX-License-Identifier: MIT */
/* The command line, once it has been read. cli/parse.h fills it in. */
#pragma once

#include <sys/stat.h>

#include "replay/excerpt.h"
#include "source/config.h"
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
	struct config config; /* its target and its plan are filled in later */
	u64 interval_ns;
	u64 duration_ns;
	u64 top;
	bool quiet;
	bool hist;
	bool list;
	const char *return_probes;
	struct vec steps; /* the settings `steps` and `counts`, parsed */
	struct vec counted;
	bool verbose;
	bool live;
	bool all;
	bool no_groups;
	bool follow;
	bool no_follow;
	const char *format; /* NULL if not given */
	const char *backend;
	const char *hrtimer;
	struct vec outputs;
	struct vec tables;
	const char *replay;
	const char *compare; /* the first file; the second is in `names` */
	struct vec
		saved; /* a struct stat for each file of --replay or --compare, once it is open */
	const char *from;
	const char *to;
	struct excerpt excerpt; /* those two, parsed */
	const char *fail_over;
	double fail_over_percent;
	bool top_given;
	const char *measuring; /* the name of an option that was given and that a replay refuses */
	struct vec kept;       /* copies of the words of the options that are not `local` */
	struct vec names;
	struct vec pids;
	struct vec cgroups;
	struct vec lhists;
};

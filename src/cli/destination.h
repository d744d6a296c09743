/* SPDX-License-Identifier: MIT */
/* The file that a report writes to: opening it safely, and emptying it once the run has started. */
#pragma once

#include "cli/options.h"
#include "records/report.h"

struct destination {
	struct report report; /* first, so that a list of these is a list of reports */
	struct stat status;
	int standard;	/* STDOUT_FILENO or STDERR_FILENO, or -1 for a path */
	bool inherited; /* it is written through a descriptor that procstat was started with */
	bool tentative; /* procstat created it, and removes it unless the run starts */
	const struct view *views[MAX_VIEWS];
};

/*
 * Opens the report's file, which keeps its contents until destinations_commit(), so a run that
 * cannot start loses nothing. Returns -EINVAL for a path that will not do, such as an input's.
 */
int destination_open(struct destination *destination, const struct options *options,
		     struct error *error);

bool destination_is_same(const struct destination *a, const struct destination *b);

/* Empties the files, except those that are written through an inherited descriptor. */
int destinations_commit(const struct vec *reports, struct error *error);

/* Closes the files, and removes any that was created and not committed. False if a close failed. */
bool destinations_close(struct vec *reports);

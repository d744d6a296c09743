/* SPDX-License-Identifier: MIT */
/* Choosing the reports and opening their files. */
#pragma once

#include <sys/stat.h>

#include "cli/options.h"

#include "records/report.h"

/* Whether any output has the stap format, which changes what is measured. */
bool outputs_use_stap(const struct options *options);

/*
 * Appends a struct report for each output. Files keep their contents until outputs_commit(), so a
 * run that cannot start loses nothing. Returns 0, or -EINVAL for a path that will not do, such as
 * that of an input of the run. @inputs lists the saved runs that are read, up to NULL, or is NULL.
 */
int outputs_open(struct vec *reports, const struct options *options,
		 const struct view *const *views, const struct stat *const *inputs,
		 struct error *error);

/* Empties the files, except those that are written through an inherited descriptor. */
int outputs_commit(const struct vec *reports, struct error *error);

/* Closes them, and removes those that were created and never committed. False if a close failed. */
bool outputs_close(struct vec *reports);

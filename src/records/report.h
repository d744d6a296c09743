/* SPDX-License-Identifier: MIT */
/* A report writes a run in one output format. It gets every record, from `start` to `end`. */
#pragma once

#include "records/view.h"

struct report {
	const struct report_ops *ops;
	const char *destination; /* its name in messages, and the path that publish() replaces */
	FILE *file;		 /* NULL for the screen, and a format that has publish() */
	const struct view *const *views; /* ends with NULL */
	size_t top;			 /* --top: the rows that a table keeps; 0 for all */
	bool quiet;			 /* the run has a summary and no intervals */
	bool colour;
	bool histograms;		 /* --hist: draw histograms by powers of two */
	bool replayed;			 /* the records come from a saved run */
	const struct record_type *table; /* the one type of record that a CSV file holds */
	char *omitted_args;		 /* on a terminal: what OMITTED_ARGS stands for, or NULL */
	bool stale;			 /* publish() is due */
	bool broken;			 /* a write failed, and it gets no more records */
	void *state;			 /* state_size bytes, zero at first */
	FILE *opened; /* the real stream; during a run `file` may be a spool for it */
};

struct report_ops {
	const char *name;
	/* For a format that shows only some views: a run needs records of one of these types. */
	enum type_id made_from[2];
	const char *lack; /* what a run with none of them has, such as "no profile" */
	size_t state_size;
	/* Returns 0 or -ENOMEM. The caller finds write errors with ferror(). */
	int (*put)(struct report *report, const struct record *record);
	void (*release)(void *state); /* frees what the state holds; may be NULL */
	/*
	 * Set for a format that is a snapshot and not a stream. It writes the whole snapshot to
	 * @file, which then replaces the destination. That happens at the start of the run, after
	 * each interval and at the end.
	 */
	void (*publish)(const struct report *report, FILE *file);
};

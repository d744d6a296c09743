/* SPDX-License-Identifier: MIT */
/* One form of output. It is given every record of a run, from `start` to `end`. */
#ifndef RECORDS_REPORT_H
#define RECORDS_REPORT_H

#include "records/view.h"

struct report {
	const struct report_ops *ops;
	const char *destination;	 /* for messages */
	FILE *file;			 /* NULL for a form that publishes */
	const struct view *const *views; /* ends with NULL */
	size_t top;
	bool quiet; /* the run has a summary and no intervals */
	bool colour;
	bool histograms;		 /* by powers of two */
	bool replayed;			 /* the run is long over */
	const struct record_type *table; /* for a form that holds one type */
	bool stale;			 /* there is news to publish */
	bool broken;			 /* a write failed, and it gets no more records */
	void *state;			 /* state_size bytes, zero at first */
	FILE *opened;			 /* `file`, or where that leads while a run spools it */
};

struct report_ops {
	const char *name;
	size_t state_size;
	/* Returns 0 or -ENOMEM. Write errors are read from the file. */
	int (*put)(struct report *report, const struct record *record);
	void (*release)(struct report *report); /* what the state holds; may be NULL */
	/*
	 * If set, the form is no stream. This writes all of it, and the result takes the place of
	 * the destination whenever a span has ended.
	 */
	void (*publish)(const struct report *report, FILE *file);
};

#endif

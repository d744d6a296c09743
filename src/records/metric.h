/* SPDX-License-Identifier: MIT */
/* A view's figures as time series, each of which adds up one field of its records. */
#ifndef RECORDS_METRIC_H
#define RECORDS_METRIC_H

#include "records/record.h"

#define METRIC_MAX_LABELS 3

enum label_kind {
	LABEL_PLAIN, /* the options or the kernel bound its values */
	LABEL_COMM,  /* a process's name, of which there can be any number */
};

/* Of a list, its value is the last item. Of the metric's own counts, it is each one's name. */
struct label {
	const char *name;
	const char *field;
	enum label_kind kind;
};

/* Several with one name, listed together, add to the same series. */
struct metric {
	const char *name; /* with "_seconds" in it, it counts nanoseconds */
	const char *type;
	const char *field; /* "buckets" makes a histogram, and NULL counts the records */
	const char *help;
	struct label labels[METRIC_MAX_LABELS];
	bool (*takes)(const struct record *record); /* may be NULL */
};

#endif

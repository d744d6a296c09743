/* SPDX-License-Identifier: MIT */
/* How a view declares its Prometheus metrics. A metric adds up one field of one type of record. */
#pragma once

#include "records/record.h"

#define METRIC_MAX_LABELS 4

enum label_kind {
	LABEL_PLAIN, /* it has few values, as the options or the kernel limit them */
	LABEL_COMM,  /* a process's name; there can be any number, so the report limits them */
	LABEL_GROUP, /* likewise a group's. A run that has groups has no series with a LABEL_COMM */
};

/*
 * A label takes its value from a field of the record. If that field is a list, the value is its
 * last item. If it is the metric's own field of named counts, each count is labelled with its name.
 */
struct label {
	const char *name;
	enum field_id field;
	enum label_kind kind;
};

/*
 * Entries that have the same name add to the same time series. Only one of them has `help`. A
 * counter's name ends in "_total". A gauge has any other name, and sums only the latest timeframe.
 */
struct metric {
	const char *name;    /* if it contains "_seconds", the field is in nanoseconds */
	enum type_id type;   /* of the records */
	enum field_id field; /* F_buckets makes a histogram, and F_NONE counts the records */
	const char *help;
	struct label labels[METRIC_MAX_LABELS];
	bool (*takes)(const struct record *record); /* if set, only records that pass are added */
};

/* SPDX-License-Identifier: MIT */
/* One subject of a run: the records that it makes, and how they are laid out for a reader. */
#ifndef RECORDS_VIEW_H
#define RECORDS_VIEW_H

#include <stdio.h>

#include "source/event.h"
#include "records/metric.h"
#include "records/table.h"

#define MAX_VIEWS 16
#define VIEW_MAX_TYPES 4

struct view_context {
	const struct ledger *ledger;
	struct sink *sink;
	void *state; /* state_size bytes, zero at first */
};

struct presenter_context {
	struct sink *sink; /* its records reach one report's tables, and no output */
	size_t top;
	bool wide;   /* names need not be shortened */
	void *state; /* state_size bytes, zero at first */
};

/* Works a run's records into others that only exist to be shown, such as the rows of a tree. */
struct presenter {
	size_t state_size;
	/* It sees every record. Returns 0 or -ENOMEM. */
	int (*put)(const struct presenter_context *context, const struct record *record);
	void (*release)(void *state); /* may be NULL */
};

/* Any pointer may be NULL. The functions that return an int give 0 or -ENOMEM. */
struct view {
	const char *name;
	size_t state_size;
	int (*event)(const struct view_context *context, const struct event *event);
	/* Makes the records of the interval that has just ended, or of the whole run. */
	int (*put_records)(const struct view_context *context, struct span span);
	void (*release)(void *state);

	/* These work from records alone, so that a saved run can be drawn again. */
	const struct record_type *types[VIEW_MAX_TYPES + 1]; /* those that it makes, up to NULL */
	const struct metric *metrics;			     /* up to one with no name */
	const struct layout *layouts;
	size_t layout_count;
	const struct presenter *presenter;
	/* Writes a log record of its own as an unfinished, unescaped line, and no other. */
	void (*describe)(const struct record *record, FILE *line);
};

#endif

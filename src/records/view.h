/* SPDX-License-Identifier: MIT */
/*
 * The descriptor of a view: one subject of a run, such as CPU time or system calls. The command
 * line, the run loop and the reports know a view only through this.
 */
#pragma once

#include <stdio.h>

#include "records/metric.h"
#include "records/table.h"
#include "source/source.h"
#include "util/option_spec.h"

#define MAX_VIEWS (VIEWS + 1) /* room for a list of views and its NULL */
#define VIEW_MAX_TYPES 4

#define VIEW_LAYOUTS(array) .layouts = (array), .layout_count = ARRAY_SIZE(array)

/* For the `place` of a view's option. */
#define SETTING(member) offsetof(struct view_settings, member)

struct view_context {
	const struct config *config;
	const struct ledger *ledger;
	struct sink *sink;
	void *state; /* state_size bytes, zero at first */
};

struct presenter_context {
	struct sink *sink; /* a presenter's leads to one report's tables, and to no saved output */
	size_t top;
	bool wide;   /* names need not be shortened */
	void *state; /* state_size bytes, zero at first */
};

/* Turns a run's records into rows that exist only to be shown, such as those of a tree. */
struct presenter {
	size_t state_size;
	/* Is given every record. Returns 0 or -ENOMEM. */
	int (*put)(const struct presenter_context *context, const struct record *record);
	void (*release)(void *state); /* may be NULL */
};

/* One kind of thing that can go missing from a run. */
struct loss_spec {
	const char *name;    /* its key in the `lost` field */
	const char *meaning; /* follows the count in a sentence */
};

/* Any pointer may be NULL. A function that returns an int gives 0 or -ENOMEM, unless noted. */
struct view {
	const char *name;
	/* Up to one with no name. The first turns the view on; a view with none is always on. */
	const struct option_spec *options;
	/* Checks those options, whether the view is on or not. Returns 0 or -EINVAL. */
	int (*check)(const struct config *config, struct error *error);
	/* The view_bit() of each view that this one turns on too. */
	u32 (*implies)(const struct config *config);
	unsigned int needs;    /* enum need */
	struct loss_spec loss; /* what view_loss() counts for this view */

	size_t state_size;
	int (*event)(const struct view_context *context, const struct event *event);
	/* Makes the records of the interval that has just ended, or of the whole run. */
	int (*put_records)(const struct view_context *context, struct timeframe timeframe);
	void (*release)(void *state);

	/* The rest work from records alone, so that a saved run can be drawn again. */
	const struct record_type *types[VIEW_MAX_TYPES + 1]; /* those that it makes, up to NULL */
	const struct metric *metrics;			     /* up to one with no name */
	const struct layout *layouts;
	size_t layout_count;
	struct presenter presenter; /* its `put` is NULL if the view has none */
	/* Likewise. It makes real records, which reach each report before the one that it got. */
	struct presenter analyser;
	/* If @record is one of this view's log records, writes it unescaped, with no newline. */
	void (*describe)(const struct record *record, FILE *line);
};

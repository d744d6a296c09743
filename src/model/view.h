/* SPDX-License-Identifier: MIT */
/* One subject of a run: the records that it makes, and how they are laid out for a reader. */
#ifndef MODEL_VIEW_H
#define MODEL_VIEW_H

#include <stdio.h>

#include "model/event.h"
#include "model/table.h"

struct view_context {
	const struct ledger *ledger;
	struct sink *sink;
	void *state; /* state_size bytes, zero at first */
};

/* Any function may be NULL. */
struct view {
	const char *name;
	size_t state_size;
	void (*event)(const struct view_context *context, const struct event *event);
	/* Makes the records of the interval that has just ended, or of the whole run. */
	void (*tally)(const struct view_context *context, struct span span);

	/* These work from records alone, so that a saved run can be drawn again. */
	const struct layout *layouts;
	size_t layout_count;
	/* Writes a log record of its own as an unfinished, unescaped line; nothing for any other.
	 */
	void (*describe)(const struct record *record, FILE *line);
};

#endif

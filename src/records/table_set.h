/* SPDX-License-Identifier: MIT */
/* The set of tables that one report shows, and the presenters that help to fill them. */
#pragma once

#include "records/view.h"

/* Passes the rows of one view's presenter to that view's tables. */
struct row_sink {
	struct sink sink;
	struct table_set *set;
	const struct view *view;
};

/* Set the first four members, and zero the rest. The first three are as in struct table_setup. */
struct table_set {
	size_t top;
	bool powers;
	bool wide;
	bool summary_only; /* leave out the tables of the intervals */
	struct row_sink row_sinks[MAX_VIEWS];
	struct vec tables; /* one for each use of each layout */
	struct vec presenters;
	int failure; /* 0, or -ENOMEM once a row could not be added */
};

/* Creates the tables and presenters of @views, which ends with NULL. Returns 0 or -ENOMEM. */
int table_set_open(struct table_set *set, const struct view *const *views);

/*
 * Offers @record to every table and presenter. After an `interval` or `end` record, the tables for
 * that timeframe are complete and ready for table_finish(). Returns 0 or -ENOMEM.
 */
int table_set_add(struct table_set *set, const struct record *record);

/* Frees what a struct table_set holds. */
void table_set_close(void *state);

/* SPDX-License-Identifier: MIT */
/* A page is the set of tables that one report shows. It fills them from the run's records. */
#pragma once

#include "records/view.h"

/* Takes the rows that one view's presenter makes to that view's tables. */
struct row_sink {
	struct sink sink;
	struct page *page;
	const struct view *view;
};

/* Set the first four members, and zero the rest. The first three are as in struct table_setup. */
struct page {
	size_t top;
	bool powers;
	bool wide;
	bool summary_only; /* leave out the tables of the intervals */
	struct row_sink row_sinks[MAX_VIEWS];
	struct vec tables; /* one for each layout of each view */
	struct vec presenters;
	int failure; /* 0, or -ENOMEM once a row could not be added */
};

/* Creates the tables and presenters of @views, which ends with NULL. Returns 0 or -ENOMEM. */
int page_open(struct page *page, const struct view *const *views);

/*
 * Offers @record to every table and presenter. After an `interval` or `end` record, the tables for
 * that timeframe are complete and ready for table_finish(). Returns 0 or -ENOMEM.
 */
int page_add(struct page *page, const struct record *record);

void page_close(struct page *page);

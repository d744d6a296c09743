/* SPDX-License-Identifier: MIT */
/* All the tables that a report shows a reader, filled from a run's records. */
#ifndef RECORDS_PAGE_H
#define RECORDS_PAGE_H

#include "records/view.h"

/* Set the first four, and zero the rest. */
struct page {
	size_t top;
	bool powers;
	bool wide;
	bool summary_only; /* it has no tables for the intervals */
	struct sink sink;
	struct vec tables; /* one for each layout of each view */
	struct vec presenters;
	int failure;
};

/* These return 0 or -ENOMEM. */
int page_open(struct page *page, const struct view *const *views);

/* After an `interval` or the `end` record, the tables for that span are ready to be finished. */
int page_add(struct page *page, const struct record *record);

void page_close(struct page *page);

#endif

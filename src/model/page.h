/* SPDX-License-Identifier: MIT */
/* All the tables that a report shows a reader, filled from a run's records. */
#ifndef MODEL_PAGE_H
#define MODEL_PAGE_H

#include "model/report.h"

/* All zeros is an empty one. */
struct page {
	struct sink sink;
	struct vec tables; /* one for each layout of each view */
	struct vec digests;
	int failure;
};

/* These return 0 or -ENOMEM. */
int page_open(struct page *page, const struct report *report);

/* After an `interval` or the `end` record, the tables for that span are ready to be finished. */
int page_add(struct page *page, const struct record *record);

void page_close(struct page *page);

#endif

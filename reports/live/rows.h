/* SPDX-License-Identifier: MIT */
/* The rows of the screen's pages, made from one interval's records. */
#pragma once

#include "records/table.h"

#define MAX_FIGURES 6

enum page {
	PAGE_GROUPS,
	PAGE_PROCESSES,
	PAGE_THREADS,
	PAGE_REQUESTS,
	PAGE_PEERS,
	PAGE_STALLS,
	PAGES,
};

/* The parts of a row's bar, from the left. Idle time has none. */
enum band {
	BAND_RUNNING,
	BAND_WAITING,
	BAND_THROTTLED,
	BAND_DISK,
	BAND_MEMORY,
	BAND_LOCK,
	BAND_PEER,
	BAND_QUEUED,
	BAND_OTHER,
	BANDS,
};

#define UNKNOWN_FIGURE (~0ULL)

struct row {
	u64 key; /* the same in every interval */
	enum page page;
	u64 proc_id;
	const char
		*group; /* these two are "" if they do not apply, and follow the name in memory */
	const char *comm;
	u64 figures[MAX_FIGURES];
	u64 band_ns[BANDS];
	char name[];
};

struct page_spec {
	const char *title;
	const char *name_heading;
	size_t ranked_by; /* a figure, or MAX_FIGURES for the length of the bar */
	struct {
		const char *heading;
		enum column_style style;
		int width;
	} figures[MAX_FIGURES];
};

extern const struct page_spec page_specs[PAGES];

/* All zeros has no rows. */
struct rows {
	struct vec all;
	struct map by_key;
};

/* Adds what an interval's @record has for any page but that of stalls. Returns 0 or -ENOMEM. */
int rows_add(struct rows *rows, const struct record *record);

/* Adds a `stall` record, which the log calls @line. Returns 0 or -ENOMEM. */
int rows_add_stall(struct rows *rows, const struct record *stall, const char *line);

u64 row_busy_ns(const struct row *row);

/* The time in the bands of LOST_ITEMS. */
u64 row_lost_ns(const struct row *row);

void rows_clear(struct rows *rows);

/* SPDX-License-Identifier: MIT */
/* Where the user is in a history, and what each key does to that. */
#pragma once

#include "reports/live/history.h"

#define FILTER_SIZE 64
#define MAX_DEPTH 2 /* a group, and a process in it */

enum overlay {
	OVERLAY_NONE,
	OVERLAY_HELP,
	OVERLAY_FINDINGS,
};

/* A row that the user has gone into, and how to come back to it. */
struct scope {
	enum page page;
	u64 key;
	u64 proc_id; /* 0 for a group */
	char name[GROUP_NAME_SIZE];
};

/* Set `history` and `is_live`, zero the rest, and call browser_update() before each use. */
struct browser {
	const struct history *history;
	bool is_live;
	bool paused;
	u64 serial; /* of the scene that is shown, counting the dropped ones */
	enum page page;
	struct scope scopes[MAX_DEPTH];
	size_t depth;
	size_t sort_steps[PAGES]; /* how often the user has changed each page's order */
	char filter[FILTER_SIZE];
	bool typing; /* the filter */
	enum overlay overlay;
	const char *message; /* on the latest key, or NULL */
	size_t page_rows;    /* how many fit on the screen */

	const struct scene *scene; /* NULL before the first */
	struct vec rows;	   /* of the page, in order; it does not own them */
	size_t cursor;
	u64 chosen; /* the key of the row that the cursor stays on, or 0 to stay at the top */
};

struct key_help {
	const char *keys;
	const char *meaning;
};

extern const struct key_help key_helps[]; /* up to one of NULLs */

/* Lists the rows anew. They are valid until the history changes. Returns 0 or -ENOMEM. */
int browser_update(struct browser *browser);

/* Acts on one of ncurses's keys. Returns false if the user has quit. */
bool browser_press(struct browser *browser, int key);

bool browser_has_page(const struct browser *browser, enum page page);

/* The figure that the page is sorted by, SORT_BY_BAR or SORT_BY_NAME. */
size_t browser_order(const struct browser *browser);
#define SORT_BY_BAR MAX_FIGURES
#define SORT_BY_NAME (MAX_FIGURES + 1)

void browser_clear(struct browser *browser);

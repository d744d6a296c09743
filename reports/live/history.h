/* SPDX-License-Identifier: MIT */
/* What the screen can show of a run: a scene for each of its latest intervals. */
#pragma once

#include "diagnosis/evidence.h"
#include "records/report.h"
#include "reports/live/rows.h"
#include "reports/phrases.h"

#define MAX_WINDOW 5 /* intervals, of which a scene's findings are made */

struct scene {
	u64 time; /* of its end, since the epoch */
	u64 span_ns;
	struct rows rows;
	struct vec stalls;   /* those of the rows; it does not own them */
	struct vec findings; /* two texts for each: its sentences, and a command or "" */
	char *status;	     /* a line on the machine, or on what was lost; may be NULL */
	u64 weight_ns; /* for the timeline: the time that groups lost, or the target was busy */
};

/* All zeros has seen no record. Only one thread may use it at a time. */
struct history {
	struct run_phrases run;
	bool has_groups;
	struct vec scenes; /* the oldest first */
	u64 dropped;	   /* how many scenes came before those */

	/* Only history.c reads the rest. */
	size_t row_count;
	struct scene *open;
	struct aggregator start; /* keeps a copy of that record */
	size_t window;
	struct evidence *evidence[MAX_WINDOW]; /* each ends one interval after the one before */
};

/* Takes each record of a run. Returns 0 or -ENOMEM. */
int history_add(struct history *history, const struct report *report, const struct record *record);

static inline const struct scene *history_scene(const struct history *history, size_t index)
{
	return history->scenes.items[index];
}

void history_clear(struct history *history);

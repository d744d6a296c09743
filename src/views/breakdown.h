/* SPDX-License-Identifier: MIT */
/*
 * A ranked list of sentences, each of which says how one time divides among names, as in "nginx[9]
 * waited 2s behind gzip 68%, cron 30%". A presenter gathers them until its timeframe ends.
 */
#pragma once

#include "records/labels.h"
#include "views/fields.h"

/* The sums of a damaged run can wrap round, and give a share of 22 digits. */
#define SHARE_SIZE 32

struct breakdown_part {
	u64 ns;
	u64 count;
	u64 pid;      /* of the process that was added last */
	bool or_more; /* one of its processes has no PID, and so may be a rollup */
	char name[WAKER_SIZE];
};

struct breakdown {
	u64 ns;
	u64 count;
	struct vec parts;
	struct map by_name;
};

struct sentence {
	u64 weight;  /* the heaviest sentence comes first */
	u64 peer_ns; /* the part of a sleep that was a wait for a peer */
	char subject[LABEL_SIZE];
	struct breakdown by_name; /* with the tasks of one name together */
	struct breakdown by_task;
	char place[]; /* where the subject spent the time */
};

/* A presenter's state. */
struct sentences {
	struct vec all;
	struct map by_key;
};

/* Each of these two finds or adds an item, and returns NULL if memory ran out. */
struct sentence *sentence_of(struct sentences *sentences, u64 owner, const char *place);
struct breakdown_part *breakdown_add(struct breakdown *breakdown, const char *name, u64 ns,
				     u64 count);

/* Sorts the parts, of which there must be one, and returns the largest. */
const struct breakdown_part *breakdown_sort(struct breakdown *breakdown);

/*
 * Has @say put the @top heaviest sentences, or all if @top is 0. Then it remarks on how many @more
 * there are, and empties the list.
 */
void sentences_put(const struct presenter_context *context, size_t top, const char *more,
		   void (*say)(const struct presenter_context *context, struct sentence *sentence));

void sentences_clear(void *state);

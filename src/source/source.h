/* SPDX-License-Identifier: MIT */
/*
 * The interface of a back end. A source observes the kernel as a configuration says, and puts what
 * it finds in the ledger and in events. It knows nothing of records or output.
 */
#pragma once

#include "source/config.h"
#include "source/event.h"
#include "stats/ledger.h"
#include "util/error.h"

#define CAVEATS_SIZE 384

/* Where a source's results go. */
struct results {
	struct ledger *ledger;
	void (*on_event)(void *context, const struct event *event); /* may be NULL */
	void *context;
};

/* Passes @event on. After an EVENT_ENDED, its process is free to be compacted. */
void results_deliver(const struct results *results, const struct event *event);

struct source {
	const struct source_ops *ops;
	const char *hrtimer;	    /* where hrtimer time comes from; NULL if it is not measured */
	int fd;			    /* readable when there is something to poll, or -1 */
	u64 poll_ns;		    /* if not 0, the next poll is due this long after the last */
	u64 alive;		    /* members and former members that have not ended */
	char caveats[CAVEATS_SIZE]; /* for the user: what this machine keeps it from measuring */
};

PRINTF_LIKE(2, 3) void source_caveat(struct source *source, const char *format, ...);

/* Each function returns 0, or a negative errno with @error filled. */
struct source_ops {
	const char *name;
	const char *title; /* the name as written in a sentence */
	/*
	 * Attaches everything, and counts nothing yet. After a failure nothing is left behind.
	 * @config and @results must outlast the source.
	 */
	int (*open)(const struct config *config, const struct results *results,
		    struct source **source, struct error *error);
	/* Finds the members and starts counting. Sets @started to that time on CLOCK_MONOTONIC. */
	int (*start)(struct source *source, u64 *started, struct error *error);
	/* Delivers the events that are ready. */
	int (*poll)(struct source *source, struct error *error);
	/*
	 * Brings the ledger up to one instant, open slices and waits included, and sets @time to
	 * it. The @last snapshot also delivers every event up to that instant.
	 */
	int (*snapshot)(struct source *source, bool last, u64 *time, struct error *error);
	/* After a snapshot: fills the ledger's empty list of sleepers. */
	int (*list_sleepers)(struct source *source, struct error *error);
	void (*close)(struct source *source);
};

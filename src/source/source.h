/* SPDX-License-Identifier: MIT */
/* A way to observe the kernel. It fills the ledger and delivers events, and knows of no output. */
#ifndef SOURCE_SOURCE_H
#define SOURCE_SOURCE_H

#include "source/event.h"
#include "util/error.h"

#define CAVEATS_SIZE 384

struct target;

struct source_config {
	const struct target *target;
	bool args;
	bool failed;
	bool syscalls;
	bool blame;
	bool tree;		 /* no process may be missed, however short */
	struct call_tree *calls; /* where this source is to draw it, or NULL */
	bool beside;		 /* another source gives all the rest */
	const char *hrtimer;	 /* the only hrtimer source to try, or NULL for the best */
	struct ledger *ledger;
	void (*deliver)(void *context, const struct event *event);
	void *context;
};

static inline bool source_probes(const struct source_config *config)
{
	return config->ledger->plan.probes.count &&
	       (config->calls || !config->ledger->plan.for_calls_only);
}

struct source {
	const struct source_ops *ops;
	const char *hrtimer;	    /* where hrtimer time comes from; NULL if it is not measured */
	int fd;			    /* readable when there is something to poll, or -1 */
	u64 poll_ns;		    /* if not 0, it is to be polled at least this often */
	u64 alive;		    /* members and former members that have not ended */
	char caveats[CAVEATS_SIZE]; /* what it gives less of here than it could */
};

PRINTF_LIKE(2, 3) void source_caveat(struct source *source, const char *format, ...);

/* The MEASURED_ flags of a tracer that gives all that @config asks for. */
unsigned int source_traced(const struct source_config *config, bool hrtimer);

/* Each returns 0, or a negative errno with @error filled. */
struct source_ops {
	const char *name;
	const char *title; /* for a sentence */
	/* Attaches everything, and counts nothing yet. After a failure nothing is left behind. */
	int (*open)(const struct source_config *config, struct source **source,
		    struct error *error);
	/*
	 * Finds the members and starts counting. Gives CLOCK_MONOTONIC's reading at that instant.
	 */
	int (*start)(struct source *source, u64 *started, struct error *error);
	/* Delivers the events that are ready. */
	int (*poll)(struct source *source, struct error *error);
	/*
	 * Brings the ledger up to one instant, open slices and waits included, and gives its time.
	 * The @last snapshot also delivers every event up to that instant.
	 */
	int (*snapshot)(struct source *source, bool last, u64 *time, struct error *error);
	void (*close)(struct source *source);
};

#endif

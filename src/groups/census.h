/* SPDX-License-Identifier: MIT */
/*
 * Puts each process in its group. BPF says where every member is, however short its life. For other
 * back ends, and for processes outside the target, the census asks /proc.
 */
#pragma once

#include "groups/resources.h"
#include "source/source.h"
#include "target/hierarchy.h"

/* All zeros has not started, and ignores every call. The functions return 0 or -ENOMEM. */
struct census {
	const struct config *config;
	struct ledger *ledger;
	struct hierarchy unified;
	struct map paths_by_id; /* of cgroups */
	struct map sites;	/* by path: what is known of a group's own cgroup */
	size_t prune_at;	/* when those two have this many entries */
	char hostname[HOSTNAME_SIZE];
	struct resource_reader resources;
};

/* Call this before the source starts. */
int census_open(struct census *census, const struct config *config, struct ledger *ledger);

/* Call this once the source has started. */
int census_start(struct census *census);

/* Takes an event before any view does. */
int census_event(struct census *census, const struct event *event);

/* After a snapshot: gives a group to each process that the open interval's figures name. */
int census_settle(struct census *census);

/* After that, if the interval is over: fills in the groups' figures and the machine's. */
int census_end_interval(struct census *census);

void census_close(struct census *census);

/* SPDX-License-Identifier: MIT */
/* The links of a run's user probes: attaching them to one member, or file-wide, within limits. */
#pragma once

#include "bpf/host/core.h"
#include "source/roster.h"
#include "util/closer.h"

/* Set the first three fields, and zero the rest. */
struct confinement {
	const struct core *core;
	const struct config *config;
	struct closer closer;

	/* What each of the plan's files gets, by its index. */
	bool own[MAX_PROBED_FILES];
	bool wide[MAX_PROBED_FILES];
	bool confined[MAX_PROBED_FILES];
	bool narrowed[MAX_PROBED_FILES]; /* it is confined, and was wide */
	size_t probes;			 /* that a member needs */
	bool multi;			 /* the kernel has uprobe_multi */
	bool multi_by_pid;		 /* and can confine it to a whole process */

	struct vec own_links;
	struct vec wide_links;
	u32 attachments; /* how many there have been */
	size_t members;	 /* that have links */
	size_t used[2];	 /* their probes: with uprobe_multi, and classic ones */
};

/* Before the object is loaded: decides what each file gets, and selects the programs for that. */
int confine_prepare(struct confinement *self, struct error *error);

/* Attaches procstat's own probes and the file-wide ones. */
int confine_attach_wide(struct confinement *self, struct error *error);

/* Makes the wide files confined ones. Their links stay, for the caller to close. */
void confine_narrow(struct confinement *self);

/* Whether @period lacks some probe. */
static inline bool confine_is_due(const struct confinement *self, const struct period *period)
{
	return self->probes && (!period->probes.tid || period->probes.count < self->probes);
}

/* Attaches what @period lacks. -E2BIG means that too many probes are attached just now. */
int confine_attach(struct confinement *self, struct period *period, struct error *error);

void confine_detach(struct confinement *self, struct period *period);

/* Takes the breakpoints out of non-members that a member has forked. @member has its probes. */
int confine_clear_outsiders(struct confinement *self, const struct period *member);

/* Detaches the rest, and waits until every link is closed. */
void confine_close(struct confinement *self);

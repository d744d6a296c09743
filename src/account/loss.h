/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Everything that can go missing from a run. docs/records.md says what each means to a user. */
#pragma once

#include "account/views.h"

enum loss {
	LOSS_EVENTS,	/* log lines */
	LOSS_SWITCHES,	/* slices with only one end seen */
	LOSS_PROCESSES, /* processes that got no row of their own */
	LOSS_THREADS,	/* times that a thread found no room in the tables */
	LOSS_ROWS,	/* times that a (process, CPU) row found no room */
	LOSS_HOOKS,	/* times that the kernel skipped a hook */
	LOSS_RECORDS,	/* trace records that were overwritten unread */
	LOSS_CALLS,	/* calls that found no room in the tables */
	LOSS_UNPROBED,	/* microseconds for which a member lacked its user probes */
	CORE_LOSSES,
	LOSSES = CORE_LOSSES + VIEWS,
};

/* Each view has its own loss, for figures that found no room. Its descriptor names the loss. */
BPF_HOST_INLINE u32 view_loss(enum view_id view)
{
	return CORE_LOSSES + view;
}

struct losses {
	u64 counts[LOSSES];
	u64 unseen_ns; /* the most on-CPU time that the lost switches can have hidden */
};

BPF_HOST_INLINE struct losses losses_since(struct losses now, const struct losses *before)
{
	for (int loss = 0; loss < LOSSES; loss++)
		now.counts[loss] -= before->counts[loss];
	now.unseen_ns -= before->unseen_ns;
	return now;
}

// SPDX-License-Identifier: MIT
#include "source/composite.h"

#include "stats/compact.h"

struct composite {
	struct source source;
	struct source_ops ops;
	struct source *first;
	struct source *second;
	struct ledger *ledger;
	/* The second's, of which the losses and traps are kept. It borrows the plan. */
	struct ledger spare;
};

static struct composite *self_of(struct source *source)
{
	return container_of(source, struct composite, source);
}

static void note_end(void *context, const struct event *event)
{
	event->process->ended |= event->kind == EVENT_ENDED;
}

static int start(struct source *source, u64 *started, struct error *error)
{
	struct composite *self = self_of(source);
	int result = self->second->ops->start(self->second, started, error);

	result = result ? result : self->first->ops->start(self->first, started, error);
	source->alive = self->first->alive;
	return result;
}

static int poll_both(struct source *source, struct error *error)
{
	struct composite *self = self_of(source);
	int result = self->second->ops->poll(self->second, error);

	result = result ? result : self->first->ops->poll(self->first, error);
	source->alive = self->first->alive;
	return result;
}

/* When only the call tree needs the probes, only the second source has counted their traps. */
static int take_timings(struct composite *self)
{
	struct timing *theirs;

	vec_for_each(theirs, &self->spare.timings) {
		struct timing *ours = ledger_timing(self->ledger, theirs->subject);

		if (!ours || distribution_merge(&ours->recent, &theirs->recent))
			return -ENOMEM;
		distribution_clear(&theirs->recent);
	}
	return 0;
}

static int snapshot(struct source *source, bool last, u64 *time, struct error *error)
{
	struct composite *self = self_of(source);
	int result = self->first->ops->snapshot(self->first, last, time, error);
	u64 unused;

	result = result ? result : self->second->ops->snapshot(self->second, last, &unused, error);
	self->ledger->lost.counts[LOSS_RECORDS] += self->spare.lost.counts[LOSS_RECORDS];
	self->ledger->lost.counts[LOSS_CALLS] += self->spare.lost.counts[LOSS_CALLS];
	source->alive = self->first->alive;
	if (!result && self->ledger->plan.for_calls_only && take_timings(self))
		return error_no_memory(error);
	if (!result && compaction_is_due(&self->spare) && ledger_compact(&self->spare))
		return error_no_memory(error);
	return result;
}

static void close_both(struct source *source)
{
	struct composite *self = self_of(source);

	if (self->first)
		self->first->ops->close(self->first);
	if (self->second)
		self->second->ops->close(self->second);
	self->spare.plan = (struct probe_plan){ 0 };
	ledger_clear(&self->spare);
	free(self);
}

int composite_open(const struct source_ops *first, const struct source_ops *second,
		   const struct source_config *config, struct source **source, struct error *error)
{
	struct composite *self = calloc(1, sizeof(*self));
	struct source_config rest = *config;
	int result;

	if (!self)
		return error_no_memory(error);
	self->ops = (struct source_ops){ first->name, first->title, NULL,      start,
					 poll_both,   snapshot,	    close_both };
	self->ledger = config->ledger;
	self->spare.plan = config->ledger->plan;
	rest.calls = NULL;
	result = first->open(&rest, &self->first, error);
	if (!result)
		result = second->open(
			&(struct source_config){ config->target, .calls = config->calls,
						 .beside = true, .ledger = &self->spare,
						 .deliver = note_end },
			&self->second, error);
	if (result) {
		close_both(&self->source);
		return result;
	}
	self->source = *self->first;
	self->source.ops = &self->ops;
	self->source.poll_ns = self->second->poll_ns;
	if (*self->second->caveats)
		source_caveat(&self->source, "%s", self->second->caveats);
	*source = &self->source;
	return 0;
}

// SPDX-License-Identifier: MIT
#include "source/composite.h"

#include "stats/compact.h"

struct composite {
	struct source source;
	struct source_ops ops;
	struct source *primary;
	struct source *secondary;
	struct config primary_config;
	struct config secondary_config;
	struct ledger *ledger;
	/* The secondary source counts everything again, so it gets a ledger of its own. */
	struct ledger spare;
	struct results spare_results;
};

static struct composite *self_of(struct source *source)
{
	return container_of(source, struct composite, source);
}

/* The primary source may ask for a new period after each poll. */
static void follow_primary(struct composite *self)
{
	u64 asked = self->primary->poll_ns, other = self->secondary->poll_ns;

	self->source.alive = self->primary->alive;
	self->source.poll_ns = asked ? min_u64(asked, other) : other;
}

static int start(struct source *source, u64 *started, struct error *error)
{
	struct composite *self = self_of(source);
	int result = self->secondary->ops->start(self->secondary, started, error);

	if (!result)
		result = self->primary->ops->start(self->primary, started, error);
	follow_primary(self);
	return result;
}

static int poll_both(struct source *source, struct error *error)
{
	struct composite *self = self_of(source);
	int result = self->secondary->ops->poll(self->secondary, error);

	if (!result)
		result = self->primary->ops->poll(self->primary, error);
	follow_primary(self);
	return result;
}

/* Moves what only the secondary source knows to the run's ledger. Returns 0 or -ENOMEM. */
static int take_from_spare(struct composite *self, bool last)
{
	struct ledger *ledger = self->ledger, *spare = &self->spare;

	ledger->lost.counts[LOSS_RECORDS] += spare->lost.counts[LOSS_RECORDS];
	ledger->lost.counts[LOSS_CALLS] += spare->lost.counts[LOSS_CALLS];
	ledger->lost.counts[LOSS_UNPROBED] += spare->lost.counts[LOSS_UNPROBED];
	if (last) {
		ledger->calls = spare->calls;
		spare->calls = (struct call_tree){ 0 };
	}
	/* If the primary source has no probes, their traps have only been counted here. */
	if (!self->primary_config.plan.probes.count &&
	    aggregate_merge(&ledger->aggregates[VIEW_FUNC], &spare->aggregates[VIEW_FUNC]))
		return -ENOMEM;
	if (ledger_rotate(spare))
		return -ENOMEM;
	return compaction_is_due(spare) ? ledger_compact(spare) : 0;
}

static int snapshot(struct source *source, bool last, u64 *time, struct error *error)
{
	struct composite *self = self_of(source);
	int result = self->primary->ops->snapshot(self->primary, last, time, error);

	if (!result)
		result = self->secondary->ops->snapshot(self->secondary, last, &(u64){ 0 }, error);
	follow_primary(self);
	return !result && take_from_spare(self, last) ? error_no_memory(error) : result;
}

static int list_sleepers(struct source *source, struct error *error)
{
	struct source *primary = self_of(source)->primary;

	return primary->ops->list_sleepers(primary, error);
}

static void close_both(struct source *source)
{
	struct composite *self = self_of(source);

	if (self->primary)
		self->primary->ops->close(self->primary);
	if (self->secondary)
		self->secondary->ops->close(self->secondary);
	ledger_clear(&self->spare);
	free(self);
}

int composite_open(const struct source_ops *primary, const struct source_ops *secondary,
		   const struct config *config, const struct results *results,
		   struct source **source, struct error *error)
{
	struct composite *self = calloc(1, sizeof(*self));
	int result;

	if (!self)
		return error_no_memory(error);
	self->ops = (struct source_ops){ .name = primary->name,
					 .title = primary->title,
					 .start = start,
					 .poll = poll_both,
					 .snapshot = snapshot,
					 .list_sleepers = list_sleepers,
					 .close = close_both };
	self->ledger = results->ledger;
	self->spare_results.ledger = &self->spare;
	self->primary_config = *config;
	self->primary_config.needs &= ~NEEDS_CALL_PATHS;
	if (!(config->needs & NEEDS_PROBES))
		self->primary_config.plan = (struct probe_plan){ 0 };
	self->secondary_config = (struct config){ .target = config->target,
						  .views = view_bit(VIEW_CALL),
						  .needs = NEEDS_CALL_PATHS,
						  .secondary = true,
						  .plan = config->plan };
	result = primary->open(&self->primary_config, results, &self->primary, error);
	if (!result)
		result = secondary->open(&self->secondary_config, &self->spare_results,
					 &self->secondary, error);
	if (result) {
		close_both(&self->source);
		return result;
	}
	self->source = *self->primary;
	self->source.ops = &self->ops;
	follow_primary(self);
	if (*self->secondary->caveats)
		source_caveat(&self->source, "%s", self->secondary->caveats);
	*source = &self->source;
	return 0;
}

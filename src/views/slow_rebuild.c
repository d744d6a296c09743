// SPDX-License-Identifier: MIT
#include "views/slow_rebuild.h"

#include "account/slow.h"

struct kept_call {
	u64 total_ns;
	u64 kind;
	struct aggregator copy;
};

static void kept_free(void *kept)
{
	aggregator_clear(&((struct kept_call *)kept)->copy);
	free(kept);
}

/* Keeps the SLOWEST_KEPT of each kind, the slowest first. */
static int offer(struct vec *slowest, const struct record *call)
{
	u64 kind = map_key_of(0, record_text(call, F_kind)), ns = record_number(call, F_total_ns);
	struct kept_call *kept, *least = NULL;
	size_t count = 0;

	vec_for_each(kept, slowest) {
		least = kept->kind == kind ? kept : least;
		count += kept->kind == kind;
	}
	if (count == SLOWEST_KEPT && ns <= least->total_ns)
		return 0;
	kept = count == SLOWEST_KEPT ? least : vec_push_new(slowest, sizeof(*kept));
	if (!kept)
		return -ENOMEM;
	aggregator_clear(&kept->copy);
	*kept = (struct kept_call){ ns, kind };
	vec_sort_by(slowest, struct kept_call, total_ns, vec_descending);
	return aggregator_add(&kept->copy, call);
}

/* A name's sums come in a pair: those of its slow calls, and then those of the rest. */
static void put_budgets(const struct presenter_context *context, const struct record_type *type)
{
	const struct slow_rebuild *rebuild = context->state;
	struct record sum;
	bool had_slow = false;

	for (size_t cursor = 0; aggregator_next(&rebuild->budgets, type, &cursor, &sum);) {
		if (record_number(&sum, F_slow))
			had_slow = record_number(&sum, F_calls);
		if (had_slow)
			sink_put(context->sink, &sum);
	}
}

int slow_rebuild_put(const struct presenter_context *context, const struct record *record,
		     const struct record_type *slowest_type, const struct record_type *budget_type)
{
	struct slow_rebuild *rebuild = context->state;
	const struct kept_call *kept;
	struct record converted;

	rebuild->has_slowest |= record_is(record, T_slowest);
	rebuild->has_budgets |= record_is(record, T_call_budget);
	if (record_is(record, T_slow) || record_is(record, T_call_sums)) {
		converted =
			record_as(record_is(record, T_slow) ? slowest_type : budget_type, record);
		return record_is(record, T_slow) ? offer(&rebuild->slowest, &converted) :
						   aggregator_add(&rebuild->budgets, &converted);
	}
	if (!record_is(record, T_end))
		return 0;
	vec_for_each(kept, &rebuild->slowest)
		if (!rebuild->has_slowest)
			aggregator_put(&kept->copy, slowest_type, (struct timeframe){ 0 },
				       context->sink);
	if (!rebuild->has_budgets)
		put_budgets(context, budget_type);
	return 0;
}

void slow_rebuild_release(void *state)
{
	struct slow_rebuild *rebuild = state;

	vec_clear(&rebuild->slowest, kept_free);
	aggregator_clear(&rebuild->budgets);
}

// SPDX-License-Identifier: MIT
/* The `sleep` record: a process's or a thread's sleep for one reason, in one system call. */
#include "account/sleep.h"

#include "views/fields.h"

static const struct field fields[] = { OWNER_FIELDS, KIND_FIELDS, SLEEP_FIELDS };

static const struct record_type type = RECORD_TYPE(T_sleep, fields, .scoped = true);

static int put_records(const struct view_context *context, struct timeframe timeframe)
{
	const struct aggregate *sleeps = &context->ledger->aggregates[VIEW_SLEEP];
	bool total = timeframe.scope == SCOPE_TOTAL;
	const struct aggregate_entry *entry;

	vec_for_each(entry, aggregate_entries(sleeps, total)) {
		struct record record = { &type, .timeframe = timeframe };
		struct syscall_name call;

		fill_owner(&record, context, &entry->key);
		fill_kind(&record, (u32)entry->key.dimension, &call);
		fill_sleeps(&record, entry_sums(entry, total), context->ledger);
		context->sink->put(context->sink, &record);
	}
	return 0;
}

// clang-format off
#define SLEEP_LABELS COMM_LABEL, { "reason", F_reason }

static const struct metric metrics[] = {
	{ "sleep_seconds_total", T_sleep, F_sleep_ns,
	  "Time neither running nor runnable.", { SLEEP_LABELS } },
	{ "idle_seconds_total", T_sleep, F_idle_ns,
	  "Sleep time that was a wait for work, or that a thread asked for.", { SLEEP_LABELS } },
	{ "sleeps_total", T_sleep, F_count, "Sleeps that ended.", { SLEEP_LABELS } },
	{ 0 },
};
// clang-format on

const struct view sleep_view = {
	.name = "sleep",
	.put_records = put_records,
	.types = { &type },
	.metrics = metrics,
};

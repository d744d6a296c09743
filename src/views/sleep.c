// SPDX-License-Identifier: MIT
/*
 * The `sleep` record: a process's or a thread's sleep for one reason, in one system call and
 * one kernel function.
 */
#include "account/sleep.h"

#include "stats/wakers.h"
#include "views/fields.h"

static const struct field fields[] = {
	OWNER_FIELDS,
	KIND_FIELDS,
	SLEEP_FIELDS,
	NAME_FIELD(F_wchan),
	{ F_uninterruptible, FIELD_FLAG, ROLE_KEY },
};

static const struct record_type type = RECORD_TYPE(T_sleep, fields, .scoped = true);

static void fill(struct record *record, const struct view_context *context,
		 const struct aggregate_key *key, const u64 *sums)
{
	u32 wchan = (u32)(key->dimension >> SLEEP_WCHAN_SHIFT);

	fill_owner(record, context, key);
	fill_kind(record, kind_in(key->dimension), context->state);
	record_set(record, F_wchan, ledger_object(context->ledger, wchan));
	record_set(record, F_uninterruptible,
		   value_if(wchan, !!(key->dimension & SLEEP_UNINTERRUPTIBLE)));
	fill_sleeps(record, sums, context->ledger);
}

// clang-format off
#define SLEEP_LABELS COMM_LABEL, { "reason", F_reason }

const struct view sleep_view = {
	.name = "sleep",
	.loss = { "wchans", "sleeps whose kernel stack found no room; their system call gave their reason" },
	.state_size = sizeof(struct syscall_name),
	.entries = { VIEW_SLEEP, fill },
	.types = { &type },
	.metrics = LIST_OF(metric,
		{ "sleep_seconds_total", T_sleep, F_sleep_ns,
		  "Time neither running nor runnable.", { SLEEP_LABELS } },
		{ "idle_seconds_total", T_sleep, F_idle_ns,
		  "Sleep time that was a wait for work, or that a thread asked for.", { SLEEP_LABELS } },
		{ "peer_wait_seconds_total", T_sleep, F_peer_ns,
		  "Sleep time that was a wait for a peer's answer.", { SLEEP_LABELS } },
		{ "sleeps_total", T_sleep, F_count, "Sleeps that ended.", { SLEEP_LABELS } }),
	.comparisons = LIST_OF(comparison,
		{ T_sleep, .table = 3, .named_by = F_comm,
		  .rules = { { F_sleep_ns, RULE_BAD } } }),
};
// clang-format on

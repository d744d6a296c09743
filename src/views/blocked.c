// SPDX-License-Identifier: MIT
/*
 * Who is asleep now. The `blocked` record is one thread at the end of the run. The `asleep` record
 * is a group of one process's threads that sleep in the same way, at the end of an interval in
 * which nothing ran.
 */
#include "account/sleep.h"
#include "records/aggregator.h"
#include "stats/wakers.h"
#include "util/duration.h"
#include "views/fields.h"

#define LEAST_SHOWN_NS (10 * NS_PER_MS) /* a shorter sleep was only caught by chance */

// clang-format off
#define SLEEPER_FIELDS \
	KIND_FIELDS, NAME_FIELD(F_wchan), { F_for_ns, FIELD_NUMBER, ROLE_MIN }, \
	{ F_idle, FIELD_FLAG, ROLE_KEY }, NAME_FIELD(F_object)
#define PEER_FIELD { F_peer, FIELD_FLAG, ROLE_KEY }

static const struct field blocked_fields[] = {
	OWNER_FIELDS, SLEEPER_FIELDS, { F_awaits_turn, FIELD_FLAG, ROLE_KEY }, PEER_FIELD,
};
static const struct field asleep_fields[] = {
	WHO_FIELDS, SUM_FIELD(F_threads), SLEEPER_FIELDS, PEER_FIELD,
};
// clang-format on

/* A table's row: the threads that sleep in the same way, over all the processes of one name. */
static const struct field row_fields[] = {
	NAME_FIELD(F_comm),
	SUM_FIELD(F_threads),
	{ F_pid, FIELD_NUMBER, ROLE_MIN },
	{ F_last_pid, FIELD_NUMBER, ROLE_MAX },
	{ F_rank, FIELD_NUMBER },
	SLEEPER_FIELDS,
	PEER_FIELD,
};

static const struct record_type blocked_type = RECORD_TYPE(T_blocked, blocked_fields);
static const struct record_type asleep_type =
	RECORD_TYPE(T_asleep, asleep_fields, .scoped = true, .momentary = true);
static const struct record_type row_type = RECORD_TYPE(T_row, row_fields);

static void fill_sleeper(struct record *record, const struct view_context *context,
			 const struct sleeper *sleeper, struct syscall_name *call)
{
	fill_who(record, sleeper->process, NULL);
	fill_kind(record, sleeper->kind, call);
	record_set(record, F_wchan, *sleeper->wchan ? sleeper->wchan : NULL);
	record_set(record, F_for_ns, sleeper->for_ns);
	record_set(record, F_idle, value_if(sleeper->kind, !!(sleeper->kind & KIND_IDLE)));
	record_set(record, F_peer,
		   value_if(context->ledger->has_requests && sleeper->kind,
			    !!(sleeper->kind & KIND_PEER)));
	if (context->config->needs & NEEDS_OBJECTS)
		record_set(record, F_object, ledger_object(context->ledger, sleeper->object));
}

static void put_each(const struct view_context *context)
{
	const struct sleeper *sleeper;

	vec_for_each(sleeper, &context->ledger->sleepers.all) {
		struct record record = { &blocked_type };
		struct syscall_name call;

		if (!sleeper->asleep)
			continue;
		fill_sleeper(&record, context, sleeper, &call);
		record_set(&record, F_tid, value_id(sleeper->tid));
		record_set(&record, F_thread_comm, sleeper->comm.text);
		record_set(&record, F_awaits_turn,
			   value_if(sleeper->owner_known, sleeper->awaits_turn));
		sink_put(context->sink, &record);
	}
}

static bool sleep_alike(const struct sleeper *a, const struct sleeper *b)
{
	return a->process == b->process && a->asleep == b->asleep && a->kind == b->kind &&
	       a->object == b->object && !strcmp(a->wchan, b->wchan);
}

/* A pool's threads are next to each other in the list, so each run of them makes one record. */
static int group(const struct view_context *context, struct aggregator *groups)
{
	const struct vec *all = &context->ledger->sleepers.all;

	for (size_t at = 0, end; at < all->count; at = end) {
		struct sleeper first = *(const struct sleeper *)all->items[at];
		struct record record = { &asleep_type };
		struct syscall_name call;

		for (end = at + 1; end < all->count && sleep_alike(&first, all->items[end]); end++)
			first.for_ns = min_u64(first.for_ns,
					       ((const struct sleeper *)all->items[end])->for_ns);
		fill_sleeper(&record, context, &first, &call);
		record_set(&record, F_threads, end - at);
		if (first.asleep && aggregator_add(groups, &record))
			return -ENOMEM;
	}
	return 0;
}

static int put_records(const struct view_context *context, struct timeframe timeframe)
{
	struct aggregator groups = { 0 };
	int result = 0;

	if (timeframe.scope == SCOPE_TOTAL)
		put_each(context);
	else if (ledger_nothing_ran(context->ledger))
		result = group(context, &groups);
	aggregator_put(&groups, &asleep_type, timeframe, context->sink);
	aggregator_clear(&groups);
	return result;
}

struct presentation {
	struct aggregator rows;
	bool follows_sleeps; /* the run has --wakers, which tells only of sleeps that ended */
};

/* Blocked threads come first, then those that wait for a peer, and of each the larger groups. */
static void put_rows(const struct presenter_context *context, const struct record *closing)
{
	struct presentation *state = context->state;
	u64 ran_ns = record_number(closing, F_oncpu_ns);
	/* Beside threads that work, idle ones say nothing. */
	bool shows_idle =
		!context_is_short(context) || !ran_ns ||
		(state->follows_sleeps && ran_ns < record_number(closing, F_span_ns) / 10);
	struct record row;

	for (size_t cursor = 0; aggregator_next(&state->rows, &row_type, &cursor, &row);) {
		u64 tier = record_number(&row, F_idle) ? 0 : record_number(&row, F_peer) ? 1 : 2;
		u64 rank = (tier << 32) + record_number(&row, F_threads);

		if (!tier && !shows_idle)
			continue;
		if (record_number(&row, F_pid) != record_number(&row, F_last_pid))
			record_set(&row, F_pid, value_null());
		record_set(&row, F_rank, rank);
		row.timeframe.scope = context->scope;
		sink_put(context->sink, &row);
	}
	aggregator_clear(&state->rows);
}

static int present(const struct presenter_context *context, const struct record *record)
{
	struct presentation *state = context->state;
	struct record row;

	if (record_is(record, T_start))
		state->follows_sleeps = record_lists(record, F_views, "wakers");
	if (record_closes(record))
		put_rows(context, record);
	if (record->type != &blocked_type && record->type != &asleep_type)
		return 0;
	if (context_is_short(context) && record_number(record, F_for_ns) < LEAST_SHOWN_NS)
		return 0;
	row = record_as(&row_type, record);
	record_set(&row, F_last_pid, *record_get(record, F_pid));
	if (record->type == &blocked_type)
		record_set(&row, F_threads, 1);
	return aggregator_add(&state->rows, &row);
}

static void release(void *state)
{
	aggregator_clear(&((struct presentation *)state)->rows);
}

static void reason_note(const struct record *record, char out[NOTE_SIZE])
{
	bool parked =
		record_number(record, F_idle) && !strcmp(record_text(record, F_reason), "lock");

	snprintf(out, NOTE_SIZE, "%s",
		 record_number(record, F_peer) ? "peer" :
		 parked			       ? "parked" :
						 record_text(record, F_reason));
}

// clang-format off
/* If the run knows what a thread sleeps on, that takes the place of the kernel function. */
#define BLOCKED_LAYOUT(condition, last_heading, last_field) { \
	.type = T_row, .use = IN_BOTH, .title = "Asleep at the end", .condition = F_object, \
	.rank_by = { F_rank }, .by_process = true, \
	.columns = { \
		PROCESS_COLUMNS, { "THREADS", F_threads, COLUMN_COUNT }, { "FOR", F_for_ns, COLUMN_LENGTH }, \
		{ "REASON", F_NONE, COLUMN_NOTE, reason_note }, { "SYSCALL", F_syscall, COLUMN_NOTE }, \
		{ last_heading, last_field, COLUMN_TAIL }, \
	}, \
}

const struct view blocked_view = {
	.name = "blocked",
	.put_records = put_records,
	.types = { &blocked_type, &asleep_type },
	.presenter = { sizeof(struct presentation), present, release },
	.layouts = LIST_OF(layout,
		BLOCKED_LAYOUT(without, "WCHAN", F_wchan),
		BLOCKED_LAYOUT(with, "OBJECT", F_object)),
};
// clang-format on

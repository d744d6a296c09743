// SPDX-License-Identifier: MIT
/* The `wakeup` record: sleeps on one object that one waker ended. */
#include "records/budget.h"
#include "stats/wakeups.h"
#include "util/duration.h"
#include "util/text.h"
#include "views/breakdown.h"

#define MOST_WAKERS 3 /* in a sentence */
#define WAKERS_SIZE ((size_t)(MOST_WAKERS + 1) * (WAKER_SIZE + 3 * SHARE_SIZE))
#define INTERVAL_SENTENCES 5

static const struct field fields[] = {
	OWNER_FIELDS,
	KIND_FIELDS,
	NAME_FIELD(F_object),
	NAME_FIELD(F_by_context),
	PROCESS_FIELDS(F_by_pid, F_by_id, F_by_comm, ROLE_OTHER_PROCESS),
	KEY_FIELD(F_by_tid),
	SLEEP_FIELDS,
};

static const struct record_type type = RECORD_TYPE(T_wakeup, fields, .scoped = true);

static void fill_waker(struct record *record, const struct aggregate_key *key)
{
	const struct process *waker = key->peer;

	record_set(record, F_by_context,
		   value_text(wake_context_name(
			   wake_part(key->dimension, WAKE_CONTEXT_SHIFT, WAKE_TID_SHIFT))));
	record_set(record, F_by_pid, value_id(waker ? waker->who.pid : 0));
	record_set(record, F_by_id, value_id(waker ? waker->id : 0));
	record_set(record, F_by_comm, value_text(waker ? waker->comm.text : NULL));
	record_set(record, F_by_tid,
		   value_id(wake_part(key->dimension, WAKE_TID_SHIFT, WAKE_OBJECT_SHIFT)));
}

static int put_records(const struct view_context *context, struct timeframe timeframe)
{
	const struct ledger *ledger = context->ledger;
	bool total = timeframe.scope == SCOPE_TOTAL;
	const struct aggregate_entry *entry;

	vec_for_each(entry, aggregate_entries(&ledger->aggregates[VIEW_WAKERS], total)) {
		u64 dimension = entry->key.dimension;
		struct record record = { &type, .timeframe = timeframe };
		struct syscall_name call;

		fill_owner(&record, context, &entry->key);
		fill_kind(&record, wake_part(dimension, 0, WAKE_CONTEXT_SHIFT), &call);
		record_set(
			&record, F_object,
			value_text(ledger_object(ledger, (u32)(dimension >> WAKE_OBJECT_SHIFT))));
		fill_waker(&record, &entry->key);
		fill_sleeps(&record, entry_sums(entry, total), ledger);
		context->sink->put(context->sink, &record);
	}
	return 0;
}

struct waker_part {
	struct breakdown_part part;
	u64 count;
};

/* One sentence: the sleeps of one process or thread, in one call, on one object. */
struct sleeps {
	u64 weight;
	u64 count;
	char label[LABEL_SIZE];
	char *place;
	struct breakdown tasks;
	struct breakdown names; /* the same, with tasks of one name together */
};

struct presenter_state {
	struct vec all;
	struct map by_key;
};

static void sleeps_free(void *item)
{
	struct sleeps *sleeps = item;

	breakdown_clear(&sleeps->tasks);
	breakdown_clear(&sleeps->names);
	free(sleeps->place);
	free(sleeps);
}

static void forget(void *context)
{
	struct presenter_state *state = context;

	vec_clear(&state->all, sleeps_free);
	map_clear(&state->by_key, NULL);
}

/* " in fdatasync, on /var/db/log", or less if less is known. NULL if memory ran out. */
static char *place_of(const struct record *record)
{
	const char *call = record_get(record, F_syscall)->text;
	const char *reason = record_get(record, F_reason)->text;
	const char *object = record_get(record, F_object)->text;

	if (call)
		return text_new(" in %s%s%s", call, object ? ", on " : "", object ? object : "");
	return reason ? text_new(" (%s)", reason) : strdup("");
}

/*
 * Long sleeps do not matter for being long. Blocked time leads. Of idle time, that which a task
 * ended comes next, since a program can wait for its own locks in epoll or on a condition variable.
 */
static u64 weight_of(const struct record *record)
{
	u64 blocked_ns = record_blocked_ns(record);
	u64 idle_ns = record_number(record, F_sleep_ns) - blocked_ns;

	return blocked_ns + idle_ns / (record_has(record, F_by_comm) ? 10 : 100);
}

static int add_waker(struct breakdown *wakers, const char *name, const struct record *record)
{
	struct waker_part *waker =
		breakdown_add(wakers, name, record_number(record, F_sleep_ns), sizeof(*waker));

	if (!waker)
		return -ENOMEM;
	waker->count += record_number(record, F_count);
	return 0;
}

static int remember(struct presenter_state *state, const struct record *record)
{
	u64 owner = record_number(record, F_proc_id) << 32 | record_number(record, F_tid);
	char *place = place_of(record), name[WAKER_SIZE];
	struct sleeps *sleeps = place ? map_find_or_add(&state->by_key, owner, map_key_of(0, place),
							&state->all, sizeof(*sleeps)) :
					NULL;

	if (!sleeps) {
		free(place);
		return -ENOMEM;
	}
	free(sleeps->place);
	sleeps->place = place;
	if (add_waker(&sleeps->tasks, waker_label(name, record), record) ||
	    add_waker(&sleeps->names,
		      record_has(record, F_by_comm) ? record_text(record, F_by_comm) : name,
		      record))
		return -ENOMEM;
	owner_label(sleeps->label, record);
	sleeps->weight += weight_of(record);
	sleeps->count += record_number(record, F_count);
	return 0;
}

/*
 * " by a timer", or ": 3 by a timer (99% of the sleep), 14 by a softirq (1%)". Tasks are named one
 * by one only if the first of them stands out.
 */
static const char *say_wakers(char out[WAKERS_SIZE], struct sleeps *sleeps)
{
	u64 ns = sleeps->tasks.ns, count = sleeps->count, all_ns = ns;
	struct breakdown *wakers =
		breakdown_largest(&sleeps->tasks)->ns >= ns / 10 ? &sleeps->tasks : &sleeps->names;
	const struct breakdown_part *first = breakdown_largest(wakers);
	size_t said = min_u64(wakers->parts.count, MOST_WAKERS);
	char *end = out;

	if (wakers->parts.count == 1)
		return text_format(out, WAKERS_SIZE, " by %s", first->name);
	for (size_t i = 0; i < said; i++) {
		const struct waker_part *waker = wakers->parts.items[i];

		end += sprintf(end, "%s %llu by %s (%.0f%%%s)", i ? "," : ":", waker->count,
			       waker->part.name, percent_of(waker->part.ns, all_ns),
			       i ? "" : " of the sleep");
		ns -= waker->part.ns;
		count -= waker->count;
	}
	if (said < wakers->parts.count)
		sprintf(end, ", %llu by others (%.0f%%)", count, percent_of(ns, all_ns));
	return out;
}

static void tell_one(const struct presenter_context *context, enum timeframe_scope scope,
		     struct sleeps *sleeps)
{
	char length[DURATION_SIZE], wakers[WAKERS_SIZE];

	put_remark(context, T_remark, scope, "%s slept %s%s, woken %llu time%s%s", sleeps->label,
		   duration_format(length, sleeps->tasks.ns), sleeps->place, sleeps->count,
		   sleeps->count == 1 ? "" : "s", say_wakers(wakers, sleeps));
}

static void tell(const struct presenter_context *context, enum timeframe_scope scope)
{
	struct vec *all = &((struct presenter_state *)context->state)->all;
	size_t top =
		scope == SCOPE_INTERVAL ? min_u64(context->top, INTERVAL_SENTENCES) : context->top;

	vec_sort_by(all, struct sleeps, weight, vec_descending);
	for (size_t i = 0; i < all->count && (!top || i < top); i++)
		tell_one(context, scope, all->items[i]);
	if (top && all->count > top)
		put_remark(context, T_remark, scope, "and %zu more; --top 0 shows all",
			   all->count - top);
	forget(context->state);
}

static int gather(const struct presenter_context *context, const struct record *record)
{
	if (record_is(record, T_interval))
		tell(context, SCOPE_INTERVAL);
	if (record_is(record, T_end))
		tell(context, SCOPE_TOTAL);
	return record->type == &type ? remember(context->state, record) : 0;
}

static const struct layout layouts[] = {
	REMARKS(T_remark, SCOPE_INTERVAL, NULL),
	REMARKS(T_remark, SCOPE_TOTAL, "What threads slept on, and who woke them"),
};

// clang-format off
#define WAKER_LABELS \
	COMM_LABEL, { "reason", F_reason }, { "by_context", F_by_context }, \
	{ "by_comm", F_by_comm, LABEL_COMM }

static const struct metric metrics[] = {
	{ "wakeup_sleep_seconds_total", T_wakeup, F_sleep_ns,
	  "The length of sleeps, by who ended them.", { WAKER_LABELS } },
	{ "wakeups_total", T_wakeup, F_count, "Sleeps, by who ended them.", { WAKER_LABELS } },
	{ 0 },
};

static const struct option_spec options[] = {
	{ "wakers", 'w', OPTION_VIEW, .help = "say what each sleep was on, and who ended it" },
	{ 0 },
};
// clang-format on

const struct view wakers_view = {
	.name = "wakers",
	.options = options,
	.needs = NEEDS_TRACER | NEEDS_SUMS,
	.loss = { "wakeups", "wake-ups that found no room in the tables" },
	.put_records = put_records,
	.types = { &type },
	.metrics = metrics,
	VIEW_LAYOUTS(layouts),
	.presenter = { sizeof(struct presenter_state), gather, forget },
};

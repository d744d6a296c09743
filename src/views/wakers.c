// SPDX-License-Identifier: MIT
/* The `wakeup` record: sleeps on one object that one waker ended. */
#include "records/budget.h"
#include "stats/wakeups.h"
#include "util/duration.h"
#include "util/text.h"
#include "views/fields.h"

#define SENTENCE_SIZE 1024
#define MOST_WAKERS 3 /* in a sentence */
#define INTERVAL_SENTENCES 5

static const struct field fields[] = {
	OWNER_FIELDS,
	KIND_FIELDS,
	NAME_FIELD("object"),
	NAME_FIELD("by_context"),
	PROCESS_FIELDS("by_pid", "by_id", "by_comm", ROLE_OTHER_PROCESS),
	KEY_FIELD("by_tid"),
	SLEEP_FIELDS,
};

static const struct record_type type = RECORD_TYPE("wakeup", fields, .scoped = true);

static void fill_waker(struct record *record, const struct aggregate_key *key)
{
	const struct process *waker = key->peer;

	record_set(record, "by_context",
		   value_text(wake_context_name(
			   wake_part(key->dimension, WAKE_CONTEXT_SHIFT, WAKE_TID_SHIFT))));
	record_set(record, "by_pid", value_id(waker ? waker->who.pid : 0));
	record_set(record, "by_id", value_id(waker ? waker->id : 0));
	record_set(record, "by_comm", value_text(waker ? waker->comm.text : NULL));
	record_set(record, "by_tid",
		   value_id(wake_part(key->dimension, WAKE_TID_SHIFT, WAKE_OBJECT_SHIFT)));
}

static int put_records(const struct view_context *context, struct span span)
{
	const struct ledger *ledger = context->ledger;
	bool total = span.scope == SCOPE_TOTAL;
	const struct aggregate_entry *entry;

	vec_for_each(entry, aggregate_entries(&ledger->aggregates[VIEW_WAKERS], total)) {
		u64 dimension = entry->key.dimension;
		struct record record = { &type, .span = span };
		struct syscall_name call;

		fill_owner(&record, context, &entry->key);
		fill_kind(&record, wake_part(dimension, 0, WAKE_CONTEXT_SHIFT), &call);
		record_set(
			&record, "object",
			value_text(ledger_object(ledger, (u32)(dimension >> WAKE_OBJECT_SHIFT))));
		fill_waker(&record, &entry->key);
		fill_sleeps(&record, entry_sums(entry, total), ledger);
		context->sink->put(context->sink, &record);
	}
	return 0;
}

struct named_waker {
	u64 ns;
	char name[WAKER_SIZE];
};

struct wakers {
	struct vec all;
	struct map by_name;
};

/* One sentence: the sleeps of one process or thread, in one call, on one object. */
struct sleeps {
	u64 weight;
	u64 ns;
	u64 count;
	char label[LABEL_SIZE];
	char *place;
	struct wakers tasks;
	struct wakers names; /* the same, with tasks of one name together */
};

struct presenter_state {
	struct vec all;
	struct map by_key;
};

static int wakers_add(struct wakers *wakers, const char *name, u64 ns)
{
	struct named_waker *waker =
		map_need(&wakers->by_name, map_key_of(0, name), 0, &wakers->all, sizeof(*waker));

	if (!waker)
		return -ENOMEM;
	snprintf(waker->name, sizeof(waker->name), "%s", name);
	waker->ns += ns;
	return 0;
}

static void wakers_clear(struct wakers *wakers)
{
	vec_clear(&wakers->all, free);
	map_clear(&wakers->by_name, NULL);
}

static void sleeps_free(void *item)
{
	struct sleeps *sleeps = item;

	wakers_clear(&sleeps->tasks);
	wakers_clear(&sleeps->names);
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
	const char *call = record_get(record, "syscall")->text;
	const char *reason = record_get(record, "reason")->text;
	const char *object = record_get(record, "object")->text;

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
	u64 idle_ns = record_number(record, "sleep_ns") - blocked_ns;

	return blocked_ns + idle_ns / (record_has(record, "by_comm") ? 10 : 100);
}

static int remember(struct presenter_state *state, const struct record *record)
{
	u64 owner = record_number(record, "proc_id") << 32 | record_number(record, "tid");
	char *place = place_of(record), name[WAKER_SIZE];
	struct sleeps *sleeps = place ? map_need(&state->by_key, owner, map_key_of(0, place),
						 &state->all, sizeof(*sleeps)) :
					NULL;
	u64 ns = record_number(record, "sleep_ns");

	if (!sleeps) {
		free(place);
		return -ENOMEM;
	}
	free(sleeps->place);
	sleeps->place = place;
	if (wakers_add(&sleeps->tasks, waker_label(name, record), ns) ||
	    wakers_add(&sleeps->names,
		       record_has(record, "by_comm") ? record_text(record, "by_comm") : name, ns))
		return -ENOMEM;
	owner_label(sleeps->label, record);
	sleeps->weight += weight_of(record);
	sleeps->ns += ns;
	sleeps->count += record_number(record, "count");
	return 0;
}

/* The wakers in order. Tasks are named one by one only if the first of them stands out. */
static const struct vec *wakers_to_name(struct sleeps *sleeps)
{
	struct vec *tasks = &sleeps->tasks.all, *names = &sleeps->names.all;

	vec_sort_by(tasks, struct named_waker, ns, vec_descending);
	vec_sort_by(names, struct named_waker, ns, vec_descending);
	return ((const struct named_waker *)tasks->items[0])->ns >= sleeps->ns / 10 ? tasks : names;
}

static void tell_one(const struct presenter_context *context, enum span_scope scope,
		     struct sleeps *sleeps)
{
	char length[DURATION_SIZE], wakers[SENTENCE_SIZE], *end = wakers;
	u64 rest = sleeps->ns, least = max_u64(sleeps->ns / 100, 1);
	const struct vec *named = wakers_to_name(sleeps);

	for (size_t i = 0; i < named->count && i < MOST_WAKERS; i++) {
		const struct named_waker *waker = named->items[i];

		if (i && waker->ns < least)
			break;
		end += sprintf(end, "%s %s", i ? "," : "", waker->name);
		if (sleeps->ns - waker->ns >= least)
			end += sprintf(end, " %.0f%%", percent_of(waker->ns, sleeps->ns));
		rest -= waker->ns;
	}
	if (rest >= least)
		sprintf(end, ", others %.0f%%", percent_of(rest, sleeps->ns));
	put_remark(context, "waker", scope, "%s slept %s%s, woken %llu time%s by%s", sleeps->label,
		   duration_format(length, sleeps->ns), sleeps->place, sleeps->count,
		   sleeps->count == 1 ? "" : "s", wakers);
}

static void tell(const struct presenter_context *context, enum span_scope scope)
{
	struct vec *all = &((struct presenter_state *)context->state)->all;
	size_t top =
		scope == SCOPE_INTERVAL ? min_u64(context->top, INTERVAL_SENTENCES) : context->top;

	vec_sort_by(all, struct sleeps, weight, vec_descending);
	for (size_t i = 0; i < all->count && (!top || i < top); i++)
		tell_one(context, scope, all->items[i]);
	if (top && all->count > top)
		put_remark(context, "waker", scope, "and %zu more; --top 0 shows all",
			   all->count - top);
	forget(context->state);
}

static int gather(const struct presenter_context *context, const struct record *record)
{
	if (record_is(record, "interval"))
		tell(context, SCOPE_INTERVAL);
	if (record_is(record, "end"))
		tell(context, SCOPE_TOTAL);
	return record->type == &type ? remember(context->state, record) : 0;
}

static const struct layout layouts[] = {
	REMARKS("waker", SCOPE_INTERVAL, NULL),
	REMARKS("waker", SCOPE_TOTAL, "What threads slept on, and who woke them"),
};

// clang-format off
#define WAKER_LABELS \
	COMM_LABEL, { "reason", "reason" }, { "by_context", "by_context" }, \
	{ "by_comm", "by_comm", LABEL_COMM }

static const struct metric metrics[] = {
	{ "wakeup_sleep_seconds_total", "wakeup", "sleep_ns",
	  "The length of sleeps, by who ended them.", { WAKER_LABELS } },
	{ "wakeups_total", "wakeup", "count", "Sleeps, by who ended them.", { WAKER_LABELS } },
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

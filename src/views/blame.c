// SPDX-License-Identifier: MIT
/* The `blame` record: how long a member waited for a CPU that one other process held. */
#include <stdio.h>
#include <string.h>

#include "util/duration.h"
#include "views/breakdown.h"

static const struct field fields[] = {
	WHO_FIELDS,
	PROCESS_FIELDS(F_by_pid, F_by_id, F_by_comm, ROLE_OTHER_PROCESS),
	SUM_FIELD(F_wait_ns),
};

static const struct record_type type = RECORD_TYPE(T_blame, fields, .scoped = true);

static int put_records(const struct view_context *context, struct timeframe timeframe)
{
	const struct aggregate *shares = &context->ledger->aggregates[VIEW_BLAME];
	bool total = timeframe.scope == SCOPE_TOTAL;
	const struct aggregate_entry *entry;

	vec_for_each(entry, aggregate_entries(shares, total)) {
		const struct process *holder = entry->key.peer;
		bool idle = !holder->who.tgid && holder->retention != RETENTION_A_GROUP;
		const char *nobody = idle				? "(idle)" :
				     holder->who.tgid == UNKNOWN_TGID	? "(unknown)" :
				     holder->who.tgid == THROTTLED_TGID ? THROTTLED_HOLDER :
									  NULL;
		struct record record = { &type, .timeframe = timeframe };

		fill_who(&record, entry->key.process, NULL);
		record_set(&record, F_by_pid, value_if(idle || holder->who.pid, holder->who.pid));
		record_set(&record, F_by_id, value_if(!nobody, holder->id));
		record_set(&record, F_by_comm, value_text(nobody ? nobody : holder->comm.text));
		record_set(&record, F_wait_ns, value_number(*entry_sums(entry, total)));
		context->sink->put(context->sink, &record);
	}
	return 0;
}

/* Holders of one name are added up: a build has hundreds, and each holds the CPU briefly. */
struct named_holder {
	struct breakdown_part part;
	u64 pid;
	u64 processes;
	bool or_more; /* one of them has no PID, so it may be an exited group */
};

struct waiter {
	char label[LABEL_SIZE];
	struct breakdown holders;
};

static void waiter_free(void *item)
{
	breakdown_clear(&((struct waiter *)item)->holders);
	free(item);
}

struct presenter_state {
	struct vec waiters;
	struct map by_id;
};

static void forget(void *context)
{
	struct presenter_state *state = context;

	vec_clear(&state->waiters, waiter_free);
	map_clear(&state->by_id, NULL);
}

static int remember(struct presenter_state *state, const struct record *record)
{
	struct waiter *waiter = map_find_or_add(&state->by_id, record_number(record, F_proc_id), 0,
						&state->waiters, sizeof(*waiter));
	union comm name = comm_of(record_text(record, F_by_comm));
	struct named_holder *holder =
		waiter ? breakdown_add(&waiter->holders, name.text,
				       record_number(record, F_wait_ns), sizeof(*holder)) :
			 NULL;

	if (!holder)
		return -ENOMEM;
	process_label(waiter->label, record);
	holder->pid = record_number(record, F_by_pid);
	holder->processes++;
	holder->or_more |= !record_has(record, F_by_pid);
	return 0;
}

/* Adds the holder's PID to its name, or how many processes have that name. */
static void complete_name(struct named_holder *holder)
{
	size_t length = strlen(holder->part.name), room = sizeof(holder->part.name) - length;
	char *end = holder->part.name + length;

	if (holder->processes > 1)
		snprintf(end, room, "[%llu%s processes]", holder->processes,
			 holder->or_more ? "+" : "");
	else if (holder->pid)
		snprintf(end, room, "[%llu]", holder->pid);
}

static void tell_one(const struct presenter_context *context, enum timeframe_scope scope,
		     struct waiter *waiter)
{
	char length[DURATION_SIZE], holders[BREAKDOWN_SIZE];
	struct named_holder *holder;

	vec_for_each(holder, &waiter->holders.parts)
		complete_name(holder);
	put_remark(context, T_remark, scope, "%s waited %s behind%s", waiter->label,
		   duration_format(length, waiter->holders.ns),
		   breakdown_say(holders, &waiter->holders, MOST_PARTS_SAID));
}

static void tell(const struct presenter_context *context, enum timeframe_scope scope)
{
	struct vec *waiters = &((struct presenter_state *)context->state)->waiters;

	vec_sort_by(waiters, struct waiter, holders.ns, vec_descending);
	for (size_t i = 0; i < waiters->count; i++) {
		if (context->top && i == context->top) {
			put_remark(context, T_remark, scope,
				   "and %zu more that waited less; --top 0 shows all",
				   waiters->count - i);
			break;
		}
		tell_one(context, scope, waiters->items[i]);
	}
	forget(context->state);
}

static int gather(const struct presenter_context *context, const struct record *record)
{
	if (record_is(record, T_interval))
		tell(context, SCOPE_INTERVAL);
	if (record_is(record, T_end))
		tell(context, SCOPE_TOTAL);
	return record_is(record, T_blame) ? remember(context->state, record) : 0;
}

static const struct layout layouts[] = {
	REMARKS(T_remark, SCOPE_INTERVAL, NULL),
	REMARKS(T_remark, SCOPE_TOTAL, "Who held the CPU"),
};

// clang-format off
static const struct metric metrics[] = {
	{ "blame_seconds_total", T_blame, F_wait_ns, "Time waiting for a CPU that by_comm held.",
	  { COMM_LABEL, { "by_comm", F_by_comm, LABEL_COMM } } },
	{ 0 },
};

static const struct option_spec options[] = {
	{ "blame", 'b', OPTION_VIEW, .help = "say who held the CPU while the target waited" },
	{ 0 },
};
// clang-format on

const struct view blame_view = {
	.name = "blame",
	.options = options,
	.needs = NEEDS_TRACER | NEEDS_WAKEUPS | NEEDS_SUMS,
	.loss = { "blame", "shares of a wait that found no room in the tables" },
	.put_records = put_records,
	.types = { &type },
	.metrics = metrics,
	VIEW_LAYOUTS(layouts),
	.presenter = { sizeof(struct presenter_state), gather, forget },
};

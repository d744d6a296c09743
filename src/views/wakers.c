// SPDX-License-Identifier: MIT
/* The `wakeup` record: sleeps on one object that one waker ended. */
#include "records/budget.h"
#include "stats/wakers.h"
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

static void fill(struct record *record, const struct view_context *context,
		 const struct aggregate_key *key, const u64 *sums)
{
	const struct process *waker = key->peer;
	u64 parts = key->dimension;

	fill_owner(record, context, key);
	fill_kind(record, wake_part(parts, 0, WAKE_CONTEXT_SHIFT), context->state);
	record_set(record, F_object,
		   ledger_object(context->ledger, (u32)(parts >> WAKE_OBJECT_SHIFT)));
	record_set(record, F_by_context,
		   wake_context_name(wake_part(parts, WAKE_CONTEXT_SHIFT, WAKE_TID_SHIFT)));
	record_set(record, F_by_pid, value_id(waker ? waker->who.pid : 0));
	record_set(record, F_by_id, value_id(waker ? waker->id : 0));
	record_set(record, F_by_comm, waker ? waker->comm.text : NULL);
	record_set(record, F_by_tid, value_id(wake_part(parts, WAKE_TID_SHIFT, WAKE_OBJECT_SHIFT)));
	fill_sleeps(record, sums, context->ledger);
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
 * Long sleeps do not matter for being long. Blocked time and waits for peers lead. Of idle time,
 * that which a task ended comes next, since a program can wait for its own locks in epoll or on a
 * condition variable.
 */
static u64 weight_of(const struct record *record)
{
	u64 idle_ns = record_number(record, F_idle_ns);

	return sat_sub(record_number(record, F_sleep_ns), idle_ns) +
	       idle_ns / (record_has(record, F_by_comm) ? 10 : 100);
}

/* A sentence is about the sleeps of one process or thread, in one call, on one object. */
static int add_wakeup(struct sentences *sentences, const struct record *record)
{
	u64 owner = record_number(record, F_proc_id) << 32 | record_number(record, F_tid);
	u64 ns = record_number(record, F_sleep_ns), count = record_number(record, F_count);
	const char *comm = record_get(record, F_by_comm)->text;
	char *place = place_of(record), task[WAKER_SIZE];
	struct sentence *sleeps = place ? sentence_of(sentences, owner, place) : NULL;

	free(place);
	if (!sleeps || !breakdown_add(&sleeps->by_task, waker_label(task, record), ns, count) ||
	    !breakdown_add(&sleeps->by_name, comm ? comm : task, ns, count))
		return -ENOMEM;
	owner_label(sleeps->subject, record);
	sleeps->weight += weight_of(record);
	sleeps->peer_ns += record_number(record, F_peer_ns);
	return 0;
}

/* " by a timer", or ": 3 by a timer (99% of the sleep), 14 by a softirq (1%)". Returns @out. */
static const char *list_wakers(char out[WAKERS_SIZE], struct breakdown *wakers)
{
	const struct breakdown_part *first = breakdown_sort(wakers);
	size_t said = min_u64(wakers->parts.count, MOST_WAKERS);
	u64 ns = wakers->ns, count = wakers->count;
	char *end = out;

	if (wakers->parts.count == 1)
		return text_format(out, WAKERS_SIZE, " by %s", first->name);
	for (size_t i = 0; i < said; i++) {
		const struct breakdown_part *waker = wakers->parts.items[i];

		end += sprintf(end, "%s %llu by %s (%.0f%%%s)", i ? "," : ":", waker->count,
			       waker->name, percent_of(waker->ns, wakers->ns),
			       i ? "" : " of the sleep");
		ns -= waker->ns;
		count -= waker->count;
	}
	if (said < wakers->parts.count)
		sprintf(end, ", %llu by others (%.0f%%)", count, percent_of(ns, wakers->ns));
	return out;
}

/* The wakers are named task by task only if one task stands out. */
static void say_sleeps(const struct presenter_context *context, struct sentence *sleeps)
{
	struct breakdown *tasks = &sleeps->by_task;
	bool stands_out = breakdown_sort(tasks)->ns >= tasks->ns / 10;
	char length[DURATION_SIZE], wakers[WAKERS_SIZE], for_peer[2 * SHARE_SIZE] = "";

	if (sleeps->peer_ns)
		snprintf(for_peer, sizeof(for_peer), ", %.0f%% of it for a peer",
			 percent_of(sleeps->peer_ns, tasks->ns));
	put_remark(context, "%s slept %s%s%s, woken %llu time%s%s", sleeps->subject,
		   duration_format(length, tasks->ns), sleeps->place, for_peer, tasks->count,
		   plural(tasks->count, "s"),
		   list_wakers(wakers, stands_out ? tasks : &sleeps->by_name));
}

static int present(const struct presenter_context *context, const struct record *record)
{
	size_t most = context->scope == SCOPE_INTERVAL ? INTERVAL_SENTENCES : SIZE_MAX;

	if (record_closes(record))
		sentences_put(context, min_u64(context->top, most), "more", say_sleeps);
	return record_is(record, T_wakeup) ? add_wakeup(context->state, record) : 0;
}

// clang-format off
#define WAKER_LABELS \
	COMM_LABEL, { "reason", F_reason }, { "by_context", F_by_context }, \
	{ "by_comm", F_by_comm, LABEL_COMM }

const struct view wakers_view = {
	.name = "wakers",
	.needs = NEEDS_TRACER | NEEDS_SUMS | NEEDS_OBJECTS,
	.loss = { "wakeups", "wake-ups that found no room in the tables" },
	.state_size = sizeof(struct syscall_name),
	.entries = { VIEW_WAKERS, fill },
	.types = { &type },
	.presenter = { sizeof(struct sentences), present, sentences_clear },
	.options = LIST_OF(option_spec,
		{ "wakers", 'w', OPTION_VIEW, .help = "say what each sleep was on, and who ended it" }),
	.layouts = LIST_OF(layout,
		REMARKS(.use = IN_BOTH, .title =  "What threads slept on, and who woke them")),
	.metrics = LIST_OF(metric,
		{ "wakeup_sleep_seconds_total", T_wakeup, F_sleep_ns,
		  "The length of sleeps, by who ended them.", { WAKER_LABELS } },
		{ "wakeups_total", T_wakeup, F_count, "Sleeps, by who ended them.", { WAKER_LABELS } }),
};
// clang-format on

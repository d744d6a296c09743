// SPDX-License-Identifier: MIT
/*
 * The `blame` record: how long a member waited for a CPU that one other process held. A run that
 * has groups and was not asked for this view has one for each pair of groups instead.
 */
#include "util/duration.h"
#include "views/breakdown.h"

#define MOST_HOLDERS 5 /* in a sentence */
#define MOST_GROUPS 3  /* that get a sentence in a short summary */

static const struct field fields[] = {
	WHO_FIELDS,
	PROCESS_FIELDS(F_by_pid, F_by_id, F_by_comm, ROLE_OTHER_PROCESS),
	SUM_FIELD(F_wait_ns),
	NAME_FIELD(F_group),
	NAME_FIELD(F_by_group),
};

static const struct record_type type = RECORD_TYPE(T_blame, fields, .scoped = true);

static void fill(struct record *record, const struct view_context *context,
		 const struct aggregate_key *key, const u64 *sums)
{
	const struct process *holder = key->peer;
	bool idle = !holder->who.tgid && holder->retention != RETENTION_ROLLUP && !holder->group;
	const char *nobody = idle				? "(idle)" :
			     holder->who.tgid == UNKNOWN_TGID	? "(unknown)" :
			     holder->who.tgid == THROTTLED_TGID ? THROTTLED_HOLDER :
								  NULL;

	fill_who(record, key->process, NULL);
	record_set(record, F_by_pid, value_if(idle || holder->who.pid, holder->who.pid));
	record_set(record, F_by_id, value_id(nobody ? 0 : holder->id));
	record_set(record, F_by_comm, nobody ? nobody : holder->comm.text);
	record_set(record, F_wait_ns, *sums);
	if (context->ledger->has_groups)
		record_set(record, F_by_group, group_name_of(holder));
	if (process_stands_for_group(key->process))
		record_set(record, F_comm, value_null());
	if (process_stands_for_group(holder))
		record_set(record, F_by_comm, value_null());
}

/* Holders of one name are added up: a build has hundreds, and each holds the CPU briefly. */
static int add_holder(struct sentences *waiters, const struct record *record)
{
	bool by_group = !record_has(record, F_comm) && record_has(record, F_group);
	struct sentence *waiter = sentence_of(waiters, record_number(record, F_proc_id),
					      by_group ? record_text(record, F_group) : "");
	union comm comm = comm_of(record_text(record, F_by_comm));
	const char *name =
		record_has(record, F_by_comm) ? comm.text : record_text(record, F_by_group);
	u64 ns = record_number(record, F_wait_ns);
	struct breakdown_part *holder =
		waiter ? breakdown_add(&waiter->by_name, name, ns, 1) : NULL;

	if (!holder)
		return -ENOMEM;
	process_label(waiter->subject, record);
	waiter->weight += ns;
	holder->pid = record_number(record, F_by_pid);
	holder->or_more |= !record_has(record, F_by_pid);
	return 0;
}

/* After the largest holder, those with under 1% of the wait are left out. */
static void say_holders(const struct presenter_context *context, struct sentence *waiter)
{
	u64 all = waiter->by_name.ns, rest = all, least = max_u64(all / 100, 1);
	char length[DURATION_SIZE], text[(MOST_HOLDERS + 1) * (WAKER_SIZE + 2 * SHARE_SIZE)],
		*end = text;

	breakdown_sort(&waiter->by_name);
	for (size_t i = 0; i < min_u64(waiter->by_name.parts.count, MOST_HOLDERS); i++) {
		const struct breakdown_part *holder = waiter->by_name.parts.items[i];

		if (i && holder->ns < least)
			break;
		end += sprintf(end, "%s %s", i ? "," : "", holder->name);
		if (holder->count > 1)
			end += sprintf(end, "[%llu%s processes]", holder->count,
				       holder->or_more ? "+" : "");
		else if (holder->pid)
			end += sprintf(end, "[%llu]", holder->pid);
		end += sprintf(end, " %.0f%%", percent_of(holder->ns, all));
		rest -= holder->ns;
	}
	if (rest >= least)
		sprintf(end, ", others %.0f%%", percent_of(rest, all));
	put_remark(context, "%s waited %s behind%s",
		   *waiter->place ? waiter->place : waiter->subject, duration_format(length, all),
		   text);
}

static size_t most_sentences(const struct presenter_context *context)
{
	const struct vec *waiters = &((const struct sentences *)context->state)->all;
	bool by_group = waiters->count && *((const struct sentence *)waiters->items[0])->place;

	return by_group && context_is_short(context) ? min_u64(context->top, MOST_GROUPS) :
						       context->top;
}

static int present(const struct presenter_context *context, const struct record *record)
{
	if (record_closes(record))
		sentences_put(context, most_sentences(context), "more that waited less",
			      say_holders);
	if (!record_is(record, T_blame))
		return 0;
	/* Nobody asked for these sentences, so they are left out of the intervals. */
	if (!record_has(record, F_comm) && context->scope == SCOPE_INTERVAL)
		return 0;
	return add_holder(context->state, record);
}

// clang-format off
const struct view blame_view = {
	.name = "blame",
	.needs = NEEDS_TRACER | NEEDS_WAKEUPS | NEEDS_SUMS,
	.loss = { "blame", "shares of a wait that found no room in the tables" },
	.entries = { VIEW_BLAME, fill },
	.types = { &type },
	.presenter = { sizeof(struct sentences), present, sentences_clear },
	.options = LIST_OF(option_spec,
		{ "blame", 'b', OPTION_VIEW, .help = "say who held the CPU while the target waited" }),
	.layouts = LIST_OF(layout,
		REMARKS(.use = IN_BOTH, .title =  "Who held the CPU")),
	.metrics = LIST_OF(metric,
		{ "blame_seconds_total", T_blame, F_wait_ns, "Time waiting for a CPU that by_comm held.",
		  { COMM_LABEL, { "by_comm", F_by_comm, LABEL_COMM } } }),
	.comparisons = LIST_OF(comparison,
		{ T_blame, .table = 4, .title = "Who held the CPU",
		  .named_by = F_by_comm, .figure_label = "held CPU",
		  .rules = { { F_wait_ns } } }),
};
// clang-format on

// SPDX-License-Identifier: MIT
/*
 * The `slow` record: one slow call, with its own budget. `slowest` is the same, for the summary.
 * The `call_budget` record: the sums of the slow calls of one name, or of the rest. `call_sums` is
 * the same for an interval, from that of the name's first slow call on.
 */
#include "account/slow.h"
#include "records/slow.h"
#include "stats/call_class.h"
#include "stats/wakers.h"
#include "views/endpoints.h"
#include "views/slow_rebuild.h"
#include "views/slow_text.h"
#include "views/slow_turns.h"

#define UNKNOWN_PARTS 10 /* a mean has no budget if more than 1 / this of its time has none */

// clang-format off
#define BUDGET_FIELDS \
	SUM_FIELD(F_total_ns), SUM_FIELD(F_oncpu_ns), SUM_FIELD(F_interrupt_ns), SUM_FIELD(F_wait_ns), \
	SUM_FIELD(F_throttled_ns), SUM_FIELD(F_sleep_ns), { F_sleeps, FIELD_COUNTS, ROLE_SUM }
#define SOCKET_FIELDS \
	{ F_address, FIELD_TEXT }, SUM_FIELD(F_queued_ns), SUM_FIELD(F_upload_ns), SUM_FIELD(F_peer_ns)

static const struct field fields[] = {
	{ F_kind, FIELD_TEXT }, { F_name, FIELD_TEXT }, OWNER_FIELDS, { F_start_ns, FIELD_NUMBER },
	{ F_finished, FIELD_FLAG }, { F_abandoned, FIELD_FLAG }, BUDGET_FIELDS,
	{ F_stages_ns, FIELD_NUMBERS }, { F_holder_pid, FIELD_NUMBER }, { F_holder_comm, FIELD_TEXT },
	{ F_syscall, FIELD_TEXT }, { F_object, FIELD_TEXT }, { F_by_context, FIELD_TEXT },
	{ F_by_pid, FIELD_NUMBER }, { F_by_tid, FIELD_NUMBER }, { F_by_comm, FIELD_TEXT },
	{ F_holder_ns, FIELD_NUMBER }, { F_by_ns, FIELD_NUMBER }, SOCKET_FIELDS,
	{ F_peers, FIELD_COUNTS }, { F_in_request, FIELD_FLAG },
};

static const struct field budget_fields[] = {
	NAME_FIELD(F_kind), NAME_FIELD(F_name), { F_slow, FIELD_FLAG, ROLE_KEY },
	SUM_FIELD(F_calls), BUDGET_FIELDS, SOCKET_FIELDS,
};
// clang-format on

static const struct record_type type = RECORD_TYPE(T_slow, fields, .log = true);
static const struct record_type slowest_type = RECORD_TYPE(T_slowest, fields);
static const struct record_type budget_type = RECORD_TYPE(T_call_budget, budget_fields);
static const struct record_type sums_type =
	RECORD_TYPE(T_call_sums, budget_fields, .scoped = true, .momentary = true);

/* The memory that a record points into. */
struct borrowed {
	struct syscall_name call;
	struct sleep_room sleeps;
	u64 stages[MAX_STEPS];
	struct named_peers peers;
};

/* Returns false if the calls run on goroutines, which no thread's counters describe. */
static bool fill_name(struct record *record, const struct view_context *context, u64 subject,
		      struct borrowed *borrowed)
{
	const struct config *config = context->config;
	const struct function *function =
		subject_kind(subject) == SUBJECT_FUNCTION ?
			config->plan.functions.items[subject_number(subject)] :
			NULL;

	record_set(record, F_kind, value_text(call_kind_of(subject)));
	if (function) {
		record_set(record, F_name, value_text(function->name));
	} else if (subject_is_turn(subject)) {
		record_set(record, F_name, turn_address(context->ledger, subject));
		record_set(record, F_address, record_text(record, F_name));
	} else if (subject_has_steps(subject)) {
		record_set(record, F_name, value_text(config->plan.steps.items[0]));
	} else {
		borrowed->call = syscall_name(subject);
		record_set(record, F_name, value_text(borrowed->call.name));
	}
	return !function || !function->goroutines;
}

/* The clocks are read at slightly different instants, so each part is cut to what is left. */
static void fill_budget(struct record *record, const struct ledger *ledger,
			const struct span_sums *sums, bool known, struct borrowed *borrowed)
{
	u64 covered_ns = sat_sub(sums->total_ns, sums->queued_ns + sums->unknown_ns);
	u64 oncpu_ns = min_u64(sums->oncpu_ns, covered_ns), off_ns = covered_ns - oncpu_ns;
	u64 wait_ns = off_ns, slept_ns[SLEEP_REASONS];

	for (enum sleep_reason reason = 0; reason < SLEEP_REASONS; reason++) {
		slept_ns[reason] = min_u64(sums->spent[SPENT_ASLEEP + reason], wait_ns);
		wait_ns -= slept_ns[reason];
	}
	record_set(record, F_total_ns, value_number(sums->total_ns));
	record_set(record, F_oncpu_ns, value_if(known, oncpu_ns));
	record_set(record, F_interrupt_ns,
		   value_if(known, min_u64(sums->spent[SPENT_INTERRUPTS], oncpu_ns)));
	record_set(record, F_wait_ns, value_if(known, wait_ns));
	record_set(record, F_throttled_ns,
		   value_if(known && ledger->has_quotas,
			    min_u64(sums->spent[SPENT_THROTTLED], wait_ns)));
	record_set(record, F_sleep_ns, value_if(known, off_ns - wait_ns));
	record_set(record, F_sleeps,
		   known && ledger->has_reasons ? sleeps_by_reason(slept_ns, &borrowed->sleeps) :
						  value_null());
	if (ledger->has_requests)
		record_set(record, F_peer_ns,
			   value_if(known, min_u64(sums->spent[SPENT_PEER], off_ns - wait_ns)));
	if (call_is_turn(record))
		record_set(record, F_upload_ns, sums->upload_ns);
	if (!strcmp(record_text(record, F_kind), "request"))
		record_set(record, F_queued_ns, sums->queued_ns);
}

/* In the next two, a culprit that is not known is all zeros. */
static void fill_holder(struct record *record, const struct culprit *holder)
{
	record_set(record, F_holder_pid, value_id(holder->task.who.pid));
	record_set(record, F_holder_comm, value_text(holder->ns ? holder->task.comm.text : NULL));
	record_set(record, F_holder_ns,
		   value_if(holder->ns, min_u64(holder->ns, record_number(record, F_wait_ns))));
}

static void fill_waker(struct record *record, const struct culprit *waker, const char *object,
		       struct syscall_name *call)
{
	bool is_task = waker->task.context == WAKE_TASK;
	u64 slept_in = kind_call((u32)waker->kind);

	if (slept_in)
		*call = syscall_name(slept_in);
	record_set(record, F_syscall, value_text(slept_in ? call->name : NULL));
	record_set(record, F_object, value_text(waker->ns ? object : NULL));
	record_set(record, F_by_context, value_text(wake_context_name(waker->task.context)));
	record_set(record, F_by_pid, value_id(waker->task.who.pid));
	record_set(record, F_by_tid, value_id(waker->task.tid));
	record_set(record, F_by_comm, value_text(is_task ? waker->task.comm.text : NULL));
	record_set(record, F_by_ns,
		   value_if(waker->ns, min_u64(waker->ns, record_number(record, F_sleep_ns))));
}

static void put_call(const struct view_context *context, const struct record_type *as,
		     const struct kept_span *kept)
{
	const struct logged_span *slow = &kept->logged;
	struct span_sums sums = { 1, slow->span.total_ns, slow->span.oncpu_ns };
	struct record record = { as };
	struct syscall_name slept_in;
	struct borrowed borrowed;
	bool on_thread = fill_name(&record, context, slow->span.subject, &borrowed);

	record_set(&record, F_pid, value_id(slow->who.pid));
	record_set(&record, F_proc_id, value_id(kept->proc_id));
	record_set(&record, F_comm, slow->comm.text);
	record_set(&record, F_tid, value_id(on_thread ? slow->tid : 0));
	record_set(
		&record, F_thread_comm,
		value_text(on_thread && *slow->thread_comm.text ? slow->thread_comm.text : NULL));
	record_set(&record, F_start_ns, slow->span.began);
	record_set(&record, F_finished,
		   value_number(!(slow->span.flags & (SPAN_UNFINISHED | SPAN_ABANDONED))));
	memcpy(sums.spent, slow->spent, sizeof(sums.spent));
	if (call_is_turn(&record))
		span_sums_add_turn(&sums, &slow->span, &slow->turn);
	if (span_family_of(slow->span.subject) == FAMILY_REQUESTS)
		record_set(&record, F_peers, turn_peers(context->ledger, slow, &borrowed.peers));
	else if (context->ledger->has_requests && config_has_syscall_spans(context->config))
		record_set(&record, F_in_request,
			   value_number(!!(slow->span.flags & SPAN_IN_REQUEST)));
	fill_budget(&record, context->ledger, &sums, slow->span.flags & SPAN_HAS_BUDGET, &borrowed);
	for (u32 step = 1; step < slow->steps.count; step++)
		borrowed.stages[step - 1] =
			sat_sub(slow->steps.times[step], slow->steps.times[step - 1]);
	if (slow->steps.count) {
		record_set(&record, F_abandoned,
			   value_number(!!(slow->span.flags & SPAN_ABANDONED)));
		record_set(&record, F_stages_ns,
			   value_counts(NULL, borrowed.stages, slow->steps.count - 1));
	}
	if (config_has_view(context->config, VIEW_BLAME))
		fill_holder(&record, &slow->culprits[CULPRIT_HOLDER]);
	if (config_has_view(context->config, VIEW_WAKERS))
		fill_waker(&record, &slow->culprits[CULPRIT_WAKER],
			   ledger_object(context->ledger, kept->object), &slept_in);
	sink_put(context->sink, &record);
}

static int on_event(const struct view_context *context, const struct event *event)
{
	if (event->kind == EVENT_SPAN)
		put_call(context, &type, event->span);
	return 0;
}

/* Whether two dimensions share a record. Several endpoints can have one address. */
static bool are_alike(const struct ledger *ledger, u64 a, u64 b)
{
	return a == b || (subject_is_turn(a) && subject_kind(a) == subject_kind(b) &&
			  subject_outcome(a) == subject_outcome(b) &&
			  !strcmp(turn_address(ledger, a), turn_address(ledger, b)));
}

static const struct aggregate_entry *first_alike(const struct ledger *ledger, u64 dimension)
{
	const struct aggregate_entry *entry;

	vec_for_each(entry, &ledger->aggregates[VIEW_SLOW].entries)
		if (are_alike(ledger, dimension, entry->key.dimension))
			return entry;
	return NULL;
}

static struct span_sums sums_of(const struct ledger *ledger, u64 subject, enum span_speed speed,
				bool total)
{
	const struct aggregate_entry *entry;
	union {
		u64 words[SPAN_SUMS];
		struct span_sums sums;
	} all = { 0 };

	vec_for_each(entry, &ledger->aggregates[VIEW_SLOW].entries) {
		if (!are_alike(ledger, subject | speed, entry->key.dimension))
			continue;
		for (size_t i = 0; i < SPAN_SUMS; i++)
			all.words[i] += entry_sums(entry, total)[i];
	}
	return all.sums;
}

/* The fast calls are all those in the subject's distributions, less the slow and the idle ones. */
static void complete_fast_sums(struct span_sums *sums, const struct ledger *ledger, u64 subject,
			       bool total)
{
	const struct aggregate_entry *entry;

	vec_for_each(entry, aggregate_entries(&ledger->aggregates[subject_view(subject)], total)) {
		struct latency_part all;

		if (entry->key.dimension >> OUTCOME_BITS != subject >> OUTCOME_BITS)
			continue;
		all = distribution_sums(entry_distribution(entry, total));
		sums->calls += all.count;
		sums->total_ns += all.total_ns;
		sums->oncpu_ns += all.oncpu_ns;
	}
	for (enum span_speed speed = SPEED_SLOW; speed < SPEEDS; speed++) {
		struct span_sums others = sums_of(ledger, subject, speed, total);

		sums->calls = sat_sub(sums->calls, others.calls);
		sums->total_ns = sat_sub(sums->total_ns, others.total_ns);
		sums->oncpu_ns = sat_sub(sums->oncpu_ns, others.oncpu_ns);
	}
}

static void put_budgets(const struct view_context *context, u64 subject, struct timeframe timeframe)
{
	bool total = timeframe.scope == SCOPE_TOTAL;
	struct span_sums both[] = { sums_of(context->ledger, subject, SPEED_SLOW, total),
				    sums_of(context->ledger, subject, SPEED_FAST, total) };

	if (!subject_sums_all(subject))
		complete_fast_sums(&both[1], context->ledger, subject, total);
	for (size_t i = 0; i < ARRAY_SIZE(both) && both[0].calls + both[1].calls; i++) {
		struct record record = { total ? &budget_type : &sums_type };
		struct borrowed borrowed;
		bool known = fill_name(&record, context, subject, &borrowed);

		known &= both[i].unknown_ns <=
			 (both[i].total_ns - both[i].queued_ns) / UNKNOWN_PARTS;
		if (!total)
			record.timeframe = timeframe;
		record_set(&record, F_slow, !i);
		record_set(&record, F_calls, both[i].calls);
		fill_budget(&record, context->ledger, &both[i], known, &borrowed);
		sink_put(context->sink, &record);
	}
}

static int put_records(const struct view_context *context, struct timeframe timeframe)
{
	const struct aggregate_entry *entry;
	const struct kept_span *kept;

	vec_for_each(kept, &context->ledger->slowest) {
		if (timeframe.scope == SCOPE_TOTAL || kept->unlogged)
			put_call(context, timeframe.scope == SCOPE_TOTAL ? &slowest_type : &type,
				 kept);
	}
	vec_for_each(entry, &context->ledger->aggregates[VIEW_SLOW].entries) {
		if (subject_outcome(entry->key.dimension) == SPEED_SLOW &&
		    first_alike(context->ledger, entry->key.dimension) == entry)
			put_budgets(context, entry->key.dimension - SPEED_SLOW, timeframe);
	}
	return 0;
}

static int rebuild(const struct presenter_context *context, const struct record *record)
{
	return slow_rebuild_put(context, record, &slowest_type, &budget_type);
}

static u32 implies(const struct config *config)
{
	return config_has_syscall_spans(config) ? view_bit(VIEW_SYSCALL) : 0;
}

// clang-format off
#define PART_COLUMN(heading, part) { heading, part, COLUMN_PERCENT, .optional = true }

const struct view slow_view = {
	.name = "slow",
	.implies = implies,
	.needs = NEEDS_TRACER | NEEDS_LATENCIES | NEEDS_OPEN_CALLS | NEEDS_SPANS,
	.loss = { "slow_calls", "slow calls past the limit of 100 a second of each kind, which are not logged" },
	.event = on_event,
	.put_records = put_records,
	.types = { &type, &slowest_type, &budget_type, &sums_type },
	.rebuilder = { sizeof(struct slow_rebuild), rebuild, slow_rebuild_release },
	.presenter = { sizeof(struct slow_text), slow_text_put, slow_text_release },
	.describe = slow_describe,
	.options = LIST_OF(option_spec,
		{ "slow", 0, OPTION_LENGTH, SETTING(slow_ns), "TIME",
		  "explain each request, call or function this slow" }),
	.layouts = LIST_OF(layout,
		REMARKS(.title = "The slowest calls", .leads = true),
		{
			.type = T_row, .keeps_all = true, .leads = true,
			.title = "Slow calls beside the rest, in % of their time", .percent_of = F_total_ns,
			.columns = {
				{ "NAME", F_name, COLUMN_NAME }, { "WHICH", F_which, COLUMN_NOTE },
				{ "CALLS", F_calls, COLUMN_COUNT }, { "MEAN", F_mean_ns, COLUMN_LENGTH },
				PART_COLUMN("QUEUE", F_queued), PART_COLUMN("PEER", F_peer),
				PART_COLUMN("RUN", F_running), PART_COLUMN("IRQ", F_interrupts),
				PART_COLUMN("WAIT", F_waiting), PART_COLUMN("THROTTLE", F_throttled),
				PART_COLUMN("ASLEEP", F_asleep), PART_COLUMN("LOCK", F_lock),
				PART_COLUMN("DISK", F_disk), PART_COLUMN("FAULT", F_fault),
				PART_COLUMN("POLL", F_poll), PART_COLUMN("IO", F_io),
				PART_COLUMN("TIMER", F_timer), PART_COLUMN("CHILD", F_child),
				PART_COLUMN("STOP", F_stopped), PART_COLUMN("MEMORY", F_memory),
				PART_COLUMN("OTHER", F_other),
			},
		}),
};
// clang-format on

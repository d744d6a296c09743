// SPDX-License-Identifier: MIT
/*
 * The `stall` record: a stretch in which the target was far from its usual self. Several threads,
 * an address and an interval can all see one stall. It is logged for the first of them, which is
 * the nearest to its cause.
 */
#include "records/stall.h"

#include "diagnosis/part_cause.h"
#include "records/labels.h"
#include "stats/call_class.h"
#include "stats/profile_samples.h"
#include "stats/upsets.h"
#include "views/endpoints.h"

#define REMEMBERED 16

// clang-format off
static const struct field fields[] = {
	{ F_start_ns }, { F_total_ns }, OWNER_FIELDS, { F_cause, FIELD_TEXT }, { F_kind, FIELD_TEXT },
	{ F_usual_ns }, { F_address, FIELD_TEXT }, { F_oncpu_ns }, { F_wait_ns }, { F_throttled_ns },
	{ F_sleep_ns }, { F_sleeps, FIELD_COUNTS }, { F_peer_ns }, { F_queued_ns },
	{ F_peer_address, FIELD_TEXT }, { F_syscall, FIELD_TEXT }, { F_wchan, FIELD_TEXT },
	{ F_caller, FIELD_TEXT }, GROUP_FIELD,
};
// clang-format on

static const struct record_type type =
	RECORD_TYPE(T_stall, fields, .log = true, .in_summary = true);

struct stall_state {
	struct window logged[REMEMBERED];
	u64 count;
	struct upsets upsets;
	/* The latest wait for a lock between two requests, which may have been a wait for a turn.
	 */
	struct stall_sighting unsure;
	u64 unsure_ended;
};

/* A stall's figures, from which a record is made. */
struct draft_stall {
	struct record record;
	u64 sleeps[SLEEP_REASONS];
	struct sleep_room room;
	struct syscall_name call;
};

static u64 overlap_ns(struct window a, struct window b)
{
	return sat_sub(min_u64(a.until, b.until), max_u64(a.since, b.since));
}

/* The most of @window that one logged stall covers. */
static u64 covered_ns(const struct stall_state *state, struct window window)
{
	u64 ns = 0;

	for (size_t i = 0; i < REMEMBERED; i++)
		ns = max_u64(ns, overlap_ns(state->logged[i], window));
	return ns;
}

/* @draft has its sleeps by reason. @other_ns is any further sleep. */
static void fill_parts(struct draft_stall *draft, const struct stretch *waits, u64 oncpu_ns,
		       u64 other_ns)
{
	for (enum sleep_reason reason = SLEEP_UNKNOWN + 1; reason < SLEEP_REASONS; reason++)
		other_ns += draft->sleeps[reason];
	record_set(&draft->record, F_oncpu_ns, oncpu_ns);
	record_set(&draft->record, F_wait_ns, waits->wait_ns);
	record_set(&draft->record, F_throttled_ns, min_u64(waits->throttled_ns, waits->wait_ns));
	record_set(&draft->record, F_sleep_ns, other_ns);
	record_set(&draft->record, F_sleeps, sleeps_by_reason(draft->sleeps, &draft->room));
}

static void fill_stretch(struct draft_stall *draft, const struct stall_sighting *sighting)
{
	const struct stretch *stretch = &sighting->stretch;
	u64 kind_ns = min_u64((u64)stretch->kind_us << 10, stretch->slept_ns);

	draft->sleeps[kind_reason(stretch->kind)] = kind_ns;
	fill_parts(draft, stretch,
		   sat_sub(sighting->total_ns, stretch->wait_ns + stretch->slept_ns),
		   stretch->slept_ns - kind_ns);
	if (kind_call(stretch->kind)) {
		draft->call = syscall_name(kind_call(stretch->kind));
		record_set(&draft->record, F_syscall, draft->call.name);
	}
}

/* An event loop sleeps in epoll for all of its requests, so only a long call can explain that. */
static void fill_request(struct draft_stall *draft, const struct stall_sighting *sighting,
			 const struct ledger *ledger)
{
	const u64 *spent = sighting->spent.ns;
	u64 served_ns = sighting->request_ns - sighting->queued_ns, slept_ns = 0;
	u64 peer_ns = min_u64(sighting->call_ns, served_ns);
	struct stretch waits = { 0 };

	if (peer_ns >= served_ns / 2 && peer_ns) {
		draft->sleeps[SLEEP_POLL] = peer_ns;
		fill_parts(draft, &waits, 0, 0);
		record_set(&draft->record, F_peer_ns, peer_ns);
		record_set(&draft->record, F_peer_address,
			   turn_address(ledger,
					endpoint_subject(SIDE_CLIENT, sighting->peer_endpoint, 0)));
	} else if (sighting->has_budget) {
		for (enum sleep_reason reason = 0; reason < SLEEP_REASONS; reason++)
			slept_ns += draft->sleeps[reason] = spent[SPENT_ASLEEP + reason];
		waits = (struct stretch){ sighting->stretch.wait_ns, spent[SPENT_THROTTLED] };
		fill_parts(draft, &waits, sat_sub(served_ns, slept_ns + waits.wait_ns), 0);
		record_set(&draft->record, F_peer_ns, spent[SPENT_PEER]);
	} else {
		fill_parts(draft, &waits, 0, served_ns);
	}
	record_set(&draft->record, F_queued_ns, sighting->queued_ns);
}

static void put_stall(const struct view_context *context, struct record *record,
		      struct window window, enum stall_kind kind, bool in_kernel)
{
	static const char *const kinds[] = { "thread", "requests", "budget" };
	struct stall_state *state = context->state;
	enum call_part part = stall_largest_part(record).part;

	state->logged[state->count++ % REMEMBERED] = window;
	record_set(record, F_start_ns, window.since);
	record_set(record, F_total_ns, window.until - window.since);
	record_set(record, F_kind, kinds[kind]);
	record_set(record, F_cause,
		   part == CALL_PART_RUNNING && in_kernel ? "cpu_system" :
							    cause_of_part(part)->cause);
	sink_put(context->sink, record);
}

static struct window window_of(const struct stall_sighting *sighting, u64 ended)
{
	return (struct window){ sat_sub(ended, sighting->total_ns), ended };
}

/* A write to a slow client's socket, or an interruptible sleep in a driver, is not the target's
 * fault. */
static bool is_doubtful(const struct event *event)
{
	const struct stretch *stretch = &event->sighting->stretch;
	enum sleep_reason reason = kind_reason(stretch->kind);

	if (event->sighting->kind != STALL_THREAD ||
	    stretch->slept_ns < event->sighting->total_ns / 2)
		return false;
	return (reason == SLEEP_LOCK && event->sighting->between_requests) ||
	       ((reason == SLEEP_IO || reason == SLEEP_OTHER) && !event->wchan) ||
	       (reason == SLEEP_OTHER && !event->uninterruptible);
}

/* A kernel worker does one job after another, and they have no rhythm. */
static bool is_the_kernels(const struct process *process)
{
	return process->group && process->group->kind == GROUP_KERNEL;
}

static int on_event(const struct view_context *context, const struct event *event)
{
	const struct stall_sighting *sighting = event->sighting, *why = sighting;
	struct stall_state *state = context->state;
	struct draft_stall draft = { { &type } };
	struct window window;

	if (event->kind != EVENT_STALL || is_the_kernels(event->process))
		return 0;
	window = window_of(sighting, event->time);
	if (is_doubtful(event)) {
		state->unsure = *sighting;
		state->unsure_ended = event->time;
		return 0;
	}
	if (covered_ns(state, window) >= sighting->total_ns / 2)
		return 0;
	if (sighting->kind == STALL_REQUESTS && sighting->queued_ns >= sighting->request_ns / 2 &&
	    overlap_ns(window_of(&state->unsure, state->unsure_ended), window) >=
		    sighting->total_ns / 2)
		why = &state->unsure;
	if (why->kind == STALL_THREAD)
		fill_stretch(&draft, why);
	else
		fill_request(&draft, why, context->ledger);
	if (sighting->kind == STALL_REQUESTS)
		record_set(&draft.record, F_address,
			   turn_address(context->ledger,
					endpoint_subject(SIDE_SERVER, sighting->endpoint, 0)));
	fill_who(&draft.record, event->process, event->comm);
	record_set(&draft.record, F_tid, value_id(why->tid));
	record_set(&draft.record, F_thread_comm, why->thread_comm.text);
	record_set(&draft.record, F_usual_ns, sighting->usual_ns);
	record_set(&draft.record, F_wchan, event->wchan);
	record_set(&draft.record, F_caller,
		   samples_caller(context->ledger, why->slot, window,
				  stall_largest_part(&draft.record).part == CALL_PART_RUNNING));
	put_stall(context, &draft.record, window, sighting->kind, why->in_kernel);
	return 0;
}

static void on_boundary(const struct view_context *context, u64 ns)
{
	struct vital_signs signs = vital_signs_of(context->ledger, ns), extra;
	struct stall_state *state = context->state;
	struct draft_stall draft = { { &type } };
	struct window window;

	/* The sum of many services has no usual self. */
	if (!context->ledger->has_reasons || context->ledger->has_groups ||
	    !upsets_take(&state->upsets, &signs, &extra))
		return;
	window.until = state->upsets.elapsed_ns - ns;
	window.since = window.until - extra.ns;
	if (covered_ns(state, window))
		return;
	memcpy(draft.sleeps, extra.blocked_ns, sizeof(draft.sleeps));
	draft.sleeps[SLEEP_POLL] = extra.call_ns;
	fill_parts(&draft, &(struct stretch){ extra.wait_ns, extra.throttled_ns }, extra.oncpu_ns,
		   0);
	fill_who(&draft.record, NULL, NULL);
	record_set(&draft.record, F_comm, value_null());
	record_set(&draft.record, F_peer_ns, extra.call_ns);
	record_set(&draft.record, F_queued_ns, extra.queued_ns);
	put_stall(context, &draft.record, window, STALL_BUDGET, false);
}

static void describe(const struct record *record, FILE *line)
{
	char label[LABEL_SIZE], length[DURATION_SIZE], details[STALL_DETAILS_SIZE];

	if (!record_is(record, T_stall))
		return;
	fprintf(line, "stall %s %s, %.0f%% %s",
		record_has(record, F_comm) ? owner_label(label, record) : "the target",
		duration_format(length, record_number(record, F_total_ns)),
		stall_largest_part(record).percent, stall_details(details, record));
}

// clang-format off
#define STALL_LABELS COMM_LABEL, { "cause", F_cause }

const struct view stall_view = {
	.name = "stall",
	.state_size = sizeof(struct stall_state),
	.event = on_event,
	.on_boundary = on_boundary,
	.types = { &type },
	.describe = describe,
	.metrics = LIST_OF(metric,
		{ "stalls_total", T_stall, F_NONE,
		  "Stretches in which the target was far from its usual self.", { STALL_LABELS } },
		{ "stall_seconds_total", T_stall, F_total_ns, "The length of those stretches.", { STALL_LABELS } }),
};
// clang-format on

// SPDX-License-Identifier: MIT
#include "diagnosis/verdict.h"

#include "records/framing.h"
#include "util/duration.h"
#include "util/text.h"

/* For a hint, the waits must add up to this, and to a twentieth of the run. */
#define LONG_WAIT_NS (100 * NS_PER_MS)
#define LONG_WAIT_PARTS 20

/* For each figure that a run can lack, the causes that only it shows. */
static const struct {
	enum type_id type;
	enum field_id field;
	const char *causes;
} blind_spots[] = {
	{ T_sleep, F_idle_ns, "locks or I/O that do not hang" },
	{ T_budget, F_user_ns, "busy code, page faults" },
	{ T_budget, F_throttled_ns, "CPU quotas" },
	{ T_budget, F_steal_ns, "stolen time" },
	{ T_cpu, F_softirq_ns, "interrupts, spawns" },
};

#define UNSEEN_SIZE 512 /* room for all of those causes */

static void say_verdict(const struct presenter_context *context, const struct record *end)
{
	const struct verdict *verdict = context->state;
	bool on_bpf = !strcmp(verdict->backend, "bpf"), ran = record_number(end, F_oncpu_ns);
	char unseen[UNSEEN_SIZE] = "", *at = unseen;

	for (size_t i = 0; i < ARRAY_SIZE(blind_spots); i++)
		if (verdict->blind_spots & 1U << i)
			at = stpcpy(stpcpy(at, at == unseen ? "" : ", "), blind_spots[i].causes);
	if (!verdict->found && !ran)
		put_remark(context, "Nothing ran.%s",
			   verdict->has_sleepers ?
				   " If there was work to do, see who is asleep, below." :
				   "");
	else if (!verdict->found && (on_bpf || !*unseen))
		put_remark(context, "No cause of slowness stands out in these figures.");
	if (*unseen && !(on_bpf && (verdict->found || !ran)))
		put_remark(context, "%s %s back end cannot see these causes: %s.",
			   on_bpf ? "On this kernel, the" : "The", verdict->backend, unseen);
	if (!verdict->found && end_is_rebuilt(end))
		put_remark(context,
			   "This report has no list of sleepers, so it cannot show hung threads.");
}

int present_verdict(const struct presenter_context *context, const struct record *record)
{
	struct verdict *verdict = context->state;

	if (record_is(record, T_start))
		text_format(verdict->backend, sizeof(verdict->backend), "%s",
			    record_text(record, F_backend));
	verdict->found |= record_is(record, T_finding);
	verdict->has_budget |= record_is(record, T_budget);
	verdict->has_sleepers |= record_is(record, T_blocked);
	for (size_t i = 0; i < ARRAY_SIZE(blind_spots); i++)
		if (record_is(record, blind_spots[i].type) &&
		    record->timeframe.scope == SCOPE_TOTAL &&
		    !record_has(record, blind_spots[i].field))
			verdict->blind_spots |= 1U << i;
	if (record_is(record, T_end) && verdict->has_budget)
		say_verdict(context, record);
	return 0;
}

int hint_at_long_waits(const struct presenter_context *context, const struct record *record)
{
	struct verdict *verdict = context->state;
	char length[DURATION_SIZE];

	if (record_is(record, T_start))
		verdict->needs_no_hint = record_lists(record, F_views, "blame") ||
					 record_lists(record, F_views, "budget");
	if (record_is(record, T_process))
		verdict->wait_ns += record_number(record, F_wait_ns);
	if (!record_is(record, T_end) || verdict->needs_no_hint ||
	    verdict->wait_ns <
		    max_u64(LONG_WAIT_NS, record_number(record, F_span_ns) / LONG_WAIT_PARTS))
		return 0;
	put_remark(context, "Waiting for a CPU took %s; --blame shows who held it.",
		   duration_format(length, verdict->wait_ns));
	return 0;
}

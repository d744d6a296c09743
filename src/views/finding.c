// SPDX-License-Identifier: MIT
/*
 * The view that diagnoses the whole run. A `finding` record has a cause of slowness in a sentence,
 * and the command that shows more. Where there is none, a remark says so.
 */
#include "diagnosis/next.h"
#include "diagnosis/ranking.h"
#include "diagnosis/verdict.h"
#include "diagnosis/wording.h"
#include "records/framing.h"

static const struct field fields[] = {
	{ F_cause, FIELD_TEXT }, { F_ns, FIELD_NUMBER },  { F_text, FIELD_TEXT },
	{ F_next, FIELD_TEXT },	 { F_pid, FIELD_NUMBER }, { F_comm, FIELD_TEXT },
	{ F_group, FIELD_TEXT }, { F_proc_id },
};

static const struct record_type type = RECORD_TYPE(T_finding, fields);

struct analysis {
	struct evidence evidence; /* its question is the whole target and the whole run */
	struct aggregator start;  /* keeps a copy of that record */
	bool has_thread_rows;
	bool has_saved_findings; /* the records come from a file, which has findings already */
};

static int put_finding(const struct presenter_context *context, const struct finding *finding)
{
	const struct analysis *analysis = context->state;
	struct record record = { &type }, start = { &start_type };
	struct owner owner = finding_owner(finding, &analysis->evidence);
	const struct member *process = member_with_pid(&analysis->evidence.members, owner.pid);
	char text[FINDING_SIZE], *next;

	aggregator_find(&analysis->start, &start);
	if (next_command(&next, finding, &start, analysis->has_thread_rows))
		return -ENOMEM;
	record_set(&record, F_cause, finding->cause);
	record_set(&record, F_ns, min_u64(finding->ns, INT64_MAX));
	record_set(&record, F_text, word_finding(text, finding, &analysis->evidence));
	record_set(&record, F_next, next ? next : finding->command);
	record_set(&record, F_pid, value_id(owner.pid));
	record_set(&record, F_proc_id, value_id(process ? process->proc_id : 0));
	record_set(&record, F_comm, owner.comm);
	record_set(&record, F_group, value_null());
	sink_put(context->sink, &record);
	free(next);
	return 0;
}

static int analyse(const struct presenter_context *context, const struct record *record)
{
	struct analysis *analysis = context->state;
	struct finding findings[MAX_FINDINGS];
	size_t count;

	if (record_is(record, T_start) && aggregator_add(&analysis->start, record))
		return -ENOMEM;
	if (record->timeframe.scope == SCOPE_TOTAL && record_is(record, T_budget))
		analysis->has_thread_rows = record_get(record, F_tid)->state != VALUE_ABSENT;
	analysis->has_saved_findings |= record->type == &type;
	if (!record_is(record, T_end) || analysis->has_saved_findings)
		return evidence_add(&analysis->evidence, record);
	if (evidence_finish(&analysis->evidence))
		return -ENOMEM;
	count = rank_findings(&analysis->evidence, findings);
	for (size_t i = 0; i < count; i++)
		if (put_finding(context, &findings[i]))
			return -ENOMEM;
	return 0;
}

static void release(void *state)
{
	struct analysis *analysis = state;

	evidence_clear(&analysis->evidence);
	aggregator_clear(&analysis->start);
}

// clang-format off
const struct view finding_view = {
	.name = "finding",
	.types = { &type },
	.analyser = { sizeof(struct analysis), analyse, release },
	.presenter = { sizeof(struct verdict), present_verdict, release_verdict },
	.layouts = LIST_OF(layout,
		{
			.type = T_finding, .title = "Findings", .keeps_all = true, .leads = true,
			.columns = { { "", F_text, COLUMN_PROSE }, { "Next", F_next, COLUMN_COMMAND } },
		},
		REMARKS(.leads = true)),
};
// clang-format on

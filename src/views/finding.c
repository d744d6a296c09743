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
	bool has_saved_findings;  /* the records come from a file, which has findings already */
};

/* @next is NULL if no further run can show more about the finding. */
static void put_finding(const struct presenter_context *context, const struct finding *finding,
			const char *next)
{
	const struct analysis *analysis = context->state;
	struct record record = { &type };
	struct owner owner = finding_owner(finding, &analysis->evidence);
	const struct member *process = member_with_pid(&analysis->evidence.members, owner.pid);
	char text[FINDING_SIZE];

	record_set(&record, F_cause, finding->cause);
	record_set(&record, F_ns, min_u64(finding->ns, INT64_MAX));
	record_set(&record, F_text, word_finding(text, finding, &analysis->evidence, !next));
	record_set(&record, F_next, next ? next : finding->command);
	record_set(&record, F_pid, value_id(owner.pid));
	record_set(&record, F_proc_id, value_id(process ? process->proc_id : 0));
	record_set(&record, F_comm, owner.comm);
	record_set(&record, F_group, value_null());
	sink_put(context->sink, &record);
}

/* One command has the options for all of the findings. */
static int put_findings(const struct presenter_context *context)
{
	const struct analysis *analysis = context->state;
	struct finding findings[MAX_FINDINGS];
	size_t count = rank_findings(&analysis->evidence, findings);
	struct record start = { &start_type };
	unsigned int options = 0;
	char *next;

	aggregator_find(&analysis->start, &start);
	for (size_t i = 0; i < count; i++)
		options |= untried_options(findings[i].options, &start);
	next = next_command(options, &start);
	if (!next)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++)
		put_finding(context, &findings[i], findings[i].options & options ? next : NULL);
	free(next);
	return 0;
}

static int analyse(const struct presenter_context *context, const struct record *record)
{
	struct analysis *analysis = context->state;

	if (record_is(record, T_start) && aggregator_add(&analysis->start, record))
		return -ENOMEM;
	analysis->has_saved_findings |= record->type == &type;
	if (evidence_add(&analysis->evidence, record))
		return -ENOMEM;
	if (!record_is(record, T_end) || analysis->has_saved_findings)
		return 0;
	return evidence_finish(&analysis->evidence) ? -ENOMEM : put_findings(context);
}

static void release(void *state)
{
	struct analysis *analysis = state;

	evidence_clear(&analysis->evidence);
	aggregator_clear(&analysis->start);
}

// clang-format off
#define CONCLUSION .keeps_all = true, .leads = true, .concludes = true, \
	.columns = { { "", F_text, COLUMN_PROSE }, { "Next", F_next, COLUMN_COMMAND } }

const struct view finding_view = {
	.name = "finding",
	.types = { &type },
	.analyser = { sizeof(struct analysis), analyse, release },
	.presenter = { sizeof(struct verdict), present_verdict, release_verdict },
	.layouts = LIST_OF(layout,
		{ .type = T_finding, .title = "Findings", CONCLUSION },
		REMARKS(.leads = true, .concludes = true),
		{ .type = T_row, CONCLUSION }),
};
// clang-format on

// SPDX-License-Identifier: MIT
/*
 * The view that diagnoses the whole run. A `finding` record has a cause of slowness in a sentence,
 * and the command that shows more. Where there is none, a remark says so.
 */
#include "diagnosis/diagnose.h"
#include "diagnosis/gather.h"
#include "diagnosis/verdict.h"
#include "records/framing.h"

struct analysis {
	struct evidence evidence; /* its question is the whole target and the whole run */
	struct aggregator start;  /* keeps a copy of that record */
	bool has_saved_findings;  /* the records come from a file, which has findings already */
};

static int analyse(const struct presenter_context *context, const struct record *record)
{
	struct analysis *analysis = context->state;
	struct record start = { &start_type };

	if (record_is(record, T_start) && aggregator_add(&analysis->start, record))
		return -ENOMEM;
	analysis->has_saved_findings |= record->type == &finding_type;
	if (evidence_add(&analysis->evidence, record))
		return -ENOMEM;
	if (!record_is(record, T_end) || analysis->has_saved_findings)
		return 0;
	aggregator_find(&analysis->start, &start);
	return diagnose(&analysis->evidence, &start, context->sink);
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
	.types = { &finding_type },
	.analyser = { sizeof(struct analysis), analyse, release },
	.presenter = { sizeof(struct verdict), present_verdict, release_verdict },
	.layouts = LIST_OF(layout,
		{ .type = T_finding, .title = "Findings", CONCLUSION },
		REMARKS(.leads = true, .concludes = true),
		{ .type = T_row, CONCLUSION }),
};
// clang-format on

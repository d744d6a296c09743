// SPDX-License-Identifier: MIT
#include "diagnosis/diagnose.h"

#include "diagnosis/gather.h"
#include "diagnosis/group_wording.h"
#include "diagnosis/next.h"
#include "diagnosis/ranking.h"
#include "diagnosis/wording.h"

static const struct field fields[] = {
	{ F_cause, FIELD_TEXT }, { F_ns, FIELD_NUMBER },  { F_text, FIELD_TEXT },
	{ F_next, FIELD_TEXT },	 { F_pid, FIELD_NUMBER }, { F_comm, FIELD_TEXT },
	{ F_group, FIELD_TEXT }, { F_proc_id },		  { F_by_group, FIELD_TEXT },
};

const struct record_type finding_type = RECORD_TYPE(T_finding, fields);

static struct record finding_record(const char *cause, u64 ns, const char *text, const char *next)
{
	struct record record = { &finding_type };

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		record.values[i] = value_null();
	record_set(&record, F_cause, cause);
	record_set(&record, F_ns, min_u64(ns, INT64_MAX));
	record_set(&record, F_text, text);
	record_set(&record, F_next, next);
	return record;
}

/* @next is NULL if no further run can show more about the finding. */
static void put_finding(const struct evidence *evidence, const struct finding *finding,
			const char *next, struct sink *sink)
{
	struct owner owner = finding_owner(finding, evidence);
	const struct member *process = member_with_pid(&evidence->members, owner.pid);
	char text[FINDING_SIZE];
	struct record record = finding_record(finding->cause, finding->ns,
					      word_finding(text, finding, evidence, !next),
					      next ? next : finding->command);

	record_set(&record, F_pid, value_id(owner.pid));
	record_set(&record, F_proc_id, value_id(process ? process->proc_id : 0));
	record_set(&record, F_comm, owner.comm);
	sink_put(sink, &record);
}

/* One command has the options for all of the findings. */
static int put_findings(const struct evidence *evidence, const struct record *start,
			struct sink *sink)
{
	struct finding findings[MAX_FINDINGS];
	size_t count = rank_findings(evidence, findings);
	unsigned int options = 0;
	char *next;

	for (size_t i = 0; i < count; i++)
		options |= untried_options(findings[i].options, start);
	next = next_command(options, start);
	if (!next)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++)
		put_finding(evidence, &findings[i], findings[i].options & options ? next : NULL,
			    sink);
	free(next);
	return 0;
}

static int put_group_findings(const struct evidence *evidence, struct sink *sink)
{
	struct group_finding findings[MAX_GROUP_FINDINGS];
	int count = rank_group_findings(evidence, findings);

	for (const struct group_finding *one = findings; one - findings < count; one++) {
		char text[FINDING_SIZE], *next;
		struct record record;

		if (group_command(one->victim ? one->victim : one->culprit, &next))
			return -ENOMEM;
		record = finding_record(rule_name(one->rule), one->ns,
					word_group_finding(text, one, evidence), next);
		record_set(&record, F_group, one->victim ? one->victim->name : NULL);
		record_set(&record, F_by_group, one->culprit ? one->culprit->name : NULL);
		sink_put(sink, &record);
		free(next);
	}
	return count < 0 ? count : 0;
}

int diagnose(struct evidence *evidence, const struct record *start, struct sink *sink)
{
	if (evidence_finish(evidence))
		return -ENOMEM;
	return evidence->has_groups ? put_group_findings(evidence, sink) :
				      put_findings(evidence, start, sink);
}

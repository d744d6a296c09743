/* SPDX-License-Identifier: MIT */
/* Runs the diagnosis on made-up records of a run of ten seconds. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "cli/views.h"
#include "diagnosis/advice.h"
#include "diagnosis/gather.h"
#include "diagnosis/next.h"
#include "diagnosis/ranking.h"
#include "diagnosis/wording.h"
#include "records/framing.h"
#include "records/latency.h"
#include "unit.h"
#include "util/duration.h"
#include "util/text.h"

static inline void set_field(struct record *record, const char *name, const char *const *text)
{
	uint64_t number = strtoull(*text, NULL, 10);

	if (text_ends(name, "_ns"))
		assert_int_equal(duration_parse(*text, 1, &number), 0);
	for (size_t i = 0; i < record->type->field_count; i++) {
		const struct field *field = &record->type->fields[i];

		if (strcmp(field_names[field->id], name) != 0)
			continue;
		record->values[i] = field->kind == FIELD_TEXT ? value_text(*text) :
				    field->kind == FIELD_LIST ? value_list(text, 1) :
								value_number(number);
		return;
	}
	fail_msg("%s has no field %s", type_names[record->type->id], name);
}

struct made_up {
	struct record record;
	const char *texts[RECORD_MAX_FIELDS];
	struct bucket buckets[4];
	const char *reason;
	u64 sleep_ns;
};

/* Reads "COUNTxLENGTH,...", shortest first, as a distribution. */
static inline void set_lengths(struct made_up *out, char *text)
{
	struct latency_summary summary = { .buckets = out->buckets, .min_ns = UINT64_MAX };

	while (text) {
		u64 count = strtoull(strsep(&text, "x"), NULL, 10);
		uint64_t ns;

		assert_int_equal(duration_parse(strsep(&text, ","), 1, &ns), 0);
		out->buckets[summary.bucket_count++] =
			(struct bucket){ ns - ns / 32, ns + ns / 32, count };
		summary.count += count;
		summary.total_ns += count * ns;
		summary.min_ns = min_u64(summary.min_ns, ns);
		summary.max_ns = ns;
	}
	fill_latency(record_field(&out->record, F_count), &summary);
}

/* Reads "REASON:LENGTH" as all of a budget's sleep. */
static inline void set_sleeps(struct made_up *out, char *text)
{
	out->reason = strsep(&text, ":");
	set_field(&out->record, "sleep_ns", (const char *const *)&text);
	out->sleep_ns = record_number(&out->record, F_sleep_ns);
	record_set(&out->record, F_sleeps, value_counts(&out->reason, &out->sleep_ns, 1));
}

/* Reads "TYPE FIELD=VALUE ...". The process is app, and its pid is 1 or the record's proc_id. */
static inline void parse_record(struct made_up *out, char *line)
{
	struct record *record = &out->record;
	const char **text = out->texts;
	char *word = strtok_r(line, " ", &line);

	*record = (struct record){ record_type_of(all_views, type_named(word)) };
	assert_non_null(record->type);
	for (size_t i = 0; i < record->type->field_count; i++)
		if (record->type->fields[i].role == ROLE_MEMBER)
			record->values[i] = value_number(1);
	for (; (word = strtok_r(NULL, " ", &line)); text++) {
		const char *name = strsep(&word, "=");

		*text = word;
		if (!strcmp(name, "lengths"))
			set_lengths(out, word);
		else if (!strcmp(name, "sleeps"))
			set_sleeps(out, word);
		else
			set_field(record, name, text);
	}
	if (record_find(record, F_proc_id)->state == VALUE_SET) {
		record_set(record, F_pid, *record_get(record, F_proc_id));
		if (!record_has(record, F_comm))
			record_set(record, F_comm, value_text("app"));
	}
}

static inline void add_records(struct evidence *evidence, struct timeframe timeframe,
			       const char *records)
{
	char *copy = strdup(records), *rest = copy;
	struct made_up one;

	while (rest) {
		parse_record(&one, strsep(&rest, ";"));
		if (one.record.type->scoped)
			one.record.timeframe = timeframe;
		assert_int_equal(evidence_add(evidence, &one.record), 0);
	}
	free(copy);
}

static inline void add_summary(struct evidence *evidence, const char *records)
{
	struct timeframe whole = { SCOPE_TOTAL, 10 * NS_PER_S };

	add_records(evidence, whole, "budget thread_ns=10s");
	add_records(evidence, whole, records);
}

static inline void add_second(struct evidence *evidence, const char *records)
{
	struct timeframe second = { SCOPE_INTERVAL, NS_PER_S };

	add_records(evidence, second, records);
	add_records(evidence, second, "budget thread_ns=1s; interval span_ns=1s");
}

/* Finishes and clears @evidence. Returns a line for each finding: its cause, and then its text. */
static inline const char *diagnose(struct evidence *evidence)
{
	static char lines[MAX_FINDINGS * (FINDING_SIZE + 32)];
	struct finding findings[MAX_FINDINGS];
	char text[FINDING_SIZE], *end = lines;
	size_t count;

	assert_int_equal(evidence_finish(evidence), 0);
	count = rank_findings(evidence, findings);
	*end = '\0';
	for (size_t i = 0; i < count; i++)
		end += sprintf(end, "<%s> %s\n", findings[i].cause,
			       word_finding(text, &findings[i], evidence, false));
	evidence_clear(evidence);
	return lines;
}

static inline const char *ask(struct question question, const char *summary)
{
	struct evidence evidence = { question };

	add_summary(&evidence, summary);
	return diagnose(&evidence);
}

/* Keeps only the causes of diagnose()'s lines: "<lock><disk>". */
static inline const char *causes_in(const char *lines)
{
	static char list[128];
	char *end = list;

	*end = '\0';
	for (; *lines; lines = strchr(lines, '\n') + 1)
		end += sprintf(end, "%.*s", (int)strcspn(lines, " "), lines);
	return list;
}

static const struct question everything;

static inline void assert_next(struct finding finding, const char *start, const char *want)
{
	char *line = strdup(start), *command;
	struct made_up made_up;
	unsigned int options;

	parse_record(&made_up, line);
	options = untried_options(finding.options, &made_up.record);
	command = next_command(options, &made_up.record);
	assert_string_equal(options ? command : "", want);
	free(command);
	free(line);
}

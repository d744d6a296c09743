// SPDX-License-Identifier: MIT
#include "diagnosis/slow_cause.h"

#include <stdio.h>

#include "records/labels.h"
#include "util/duration.h"

#define NAME_LENGTH 120

static void say(struct slow_cause *cause, const struct record *rest, enum call_part part,
		double percent)
{
	bool one = cause->calls == 1, is_chain = !strcmp(record_text(rest, F_kind), "chain");
	char mean[DURATION_SIZE], usual[DURATION_SIZE], name[NAME_LENGTH + 1];
	const char *phrase = call_part_specs[part].phrase;
	u64 others = record_number(rest, F_calls);
	FILE *text = fmemopen(cause->finding.text, FINDING_SIZE, "w");

	if (!text)
		return;
	fprintf(text, "The %llu slow %s%s", cause->calls, is_chain ? "chain" : "call",
		one ? "" : "s");
	if (!is_chain)
		fprintf(text, " of %s",
			shorten_function(name, NAME_LENGTH, record_text(rest, F_name)));
	fprintf(text, " spent %.0f%% of %s %stime %s%s%s.", percent, one ? "its" : "their",
		others ? "extra " : "", part >= CALL_PART_ASLEEP ? "asleep" : "",
		part > CALL_PART_ASLEEP ? " " : "", phrase);
	fprintf(text, " %s took %s%s", one ? "It" : "They",
		duration_format(mean, mul_div(cause->total_ns, 1, cause->calls)),
		one ? "" : " on average");
	if (others)
		fprintf(text, ", against %s for the other %llu",
			duration_format(usual, mul_div(record_number(rest, F_total_ns), 1, others)),
			others);
	fputc('.', text);
	fclose(text);
}

/* A part's extra time is what the slow calls spent in it beyond the mean of the rest. */
static void compare(struct slow_cause *cause, const struct record *rest)
{
	u64 extra[CALL_PARTS], extra_ns = 0;
	enum call_part part;

	if (!call_parts_of(rest, extra))
		return;
	for (part = 0; part < CALL_PARTS; part++) {
		extra[part] = sat_sub(cause->ns[part], mul_div(extra[part], cause->calls,
							       record_number(rest, F_calls)));
		extra_ns += extra[part];
	}
	if (extra_ns <= cause->finding.ns)
		return;
	part = largest_call_part(extra);
	cause->finding = (struct finding){ .cause = call_part_specs[part].cause,
					   .ns = extra_ns,
					   .options = call_part_specs[part].options,
					   .keeps_slow = true };
	if (part == CALL_PART_RUNNING && !strcmp(record_text(rest, F_kind), "syscall"))
		cause->finding.cause = "cpu_system";
	say(cause, rest, part, percent_of(extra[part], extra_ns));
}

void slow_cause_add(struct slow_cause *cause, const struct record *record)
{
	if (!record_is(record, T_call_budget))
		return;
	if (!record_number(record, F_slow)) {
		compare(cause, record);
		return;
	}
	cause->calls = record_number(record, F_calls);
	cause->total_ns = record_number(record, F_total_ns);
	call_parts_of(record, cause->ns);
}

// SPDX-License-Identifier: MIT
/* Folded stacks for flame-graph tools: a line for each path, with its self time in nanoseconds. */
#include "stats/call_tree.h"
#include "reports/phrases.h"
#include "reports/reports.h"
#include "util/text.h"

struct folded_state {
	bool in_kernel[MAX_CALL_DEPTH]; /* for each frame of the latest stack */
};

static const char *quote(char byte)
{
	return byte == ';' ? ":" : NULL;
}

static int put(struct report *report, const struct record *record)
{
	const struct value *stack = record_get(record, "stack");
	struct folded_state *state = report->state;

	if (record_is(record, "end"))
		notice_overhead(record);
	if (!record_is(record, "call") || !stack->number || stack->number > MAX_CALL_DEPTH)
		return 0;
	state->in_kernel[stack->number - 1] = record_number(record, "in_kernel");
	if (!record_number(record, "self_ns"))
		return 0;
	for (size_t i = 0; i < stack->number; i++) {
		fputs(i ? ";" : "", report->file);
		text_write(report->file, stack->texts[i], quote);
		fputs(state->in_kernel[i] ? "_[k]" : "", report->file);
	}
	fprintf(report->file, " %llu\n", record_number(record, "self_ns"));
	return 0;
}

const struct report_ops folded_report = {
	.name = "folded",
	.state_size = sizeof(struct folded_state),
	.put = put,
};

// SPDX-License-Identifier: MIT
/* Folded stacks for flame-graph tools: a line for each path, with its self time in nanoseconds. */
#include <string.h>

#include "model/call_tree.h"
#include "reports/reports.h"
#include "util/text.h"

#define LONGEST_NAME 1024

struct folded_state {
	bool in_kernel[MAX_CALL_DEPTH]; /* along the latest path */
};

static void write_frame(FILE *file, const char *name, bool in_kernel)
{
	char shown[ESCAPED_SIZE(LONGEST_NAME)];

	for (const char *at = text_escape(shown, sizeof(shown), name); *at; at++)
		fputc(*at == ';' ? ':' : *at, file);
	fputs(in_kernel ? "_[k]" : "", file);
}

static int put(struct report *report, const struct record *record)
{
	const struct value *stack = record_get(record, "stack");
	struct folded_state *state = report->state;

	if (!record_is(record, "call") || !stack->number || stack->number > MAX_CALL_DEPTH)
		return 0;
	state->in_kernel[stack->number - 1] = record_number(record, "in_kernel");
	if (!record_number(record, "self_ns"))
		return 0;
	for (size_t i = 0; i < stack->number; i++) {
		fputs(i ? ";" : "", report->file);
		write_frame(report->file, stack->texts[i], state->in_kernel[i]);
	}
	fprintf(report->file, " %llu\n", record_number(record, "self_ns"));
	return 0;
}

const struct report_ops folded_report = {
	.name = "folded",
	.state_size = sizeof(struct folded_state),
	.put = put,
};

// SPDX-License-Identifier: MIT
/*
 * Folded stacks for flame-graph tools: a line for each path, with its self time in nanoseconds. The
 * paths are the call tree's if the run has one, and otherwise the profile's.
 */
#include <stdlib.h>
#include <string.h>

#include "records/stack.h"
#include "reports/phrases.h"
#include "reports/reports.h"
#include "stats/call_tree.h"
#include "util/text.h"

struct folded_state {
	bool has_tree;
	struct named_frame frames[MAX_CALL_DEPTH]; /* of the tree's latest path */
};

static const char *quote(char byte)
{
	return byte == ';' ? ":" : NULL;
}

/*
 * The format has no escapes. flamegraph.pl takes a last word that is a number for a second count,
 * as in a difference of two profiles, and an ending such as "_[j]" for a kind of frame. Returns the
 * byte of @name that must be changed to prevent that, or NULL.
 */
static const char *misread_byte(const char *name)
{
	const char *end = name + strlen(name), *space;

	if (end - name >= 4 && text_starts(end - 4, "_[") && strchr("kwij", end[-2]) &&
	    end[-1] == ']')
		return end - 4;
	while (end > name && end[-1] == ' ')
		end--;
	space = memrchr(name, ' ', (size_t)(end - name));
	return space && space + 1 + strspn(space + 1, "0123456789.") == end ? space : NULL;
}

static void write_name(FILE *file, const char *name)
{
	const char *misread = misread_byte(name);
	char *start = misread ? strndup(name, (size_t)(misread - name)) : NULL;

	if (start) {
		text_write(file, start, quote);
		fputc(*misread == ' ' ? '_' : '-', file);
	}
	text_write(file, start ? misread + 1 : name, quote);
	free(start);
}

static void write_line(FILE *file, const struct named_frame *frames, size_t count, u64 ns)
{
	for (size_t i = 0; i < count; i++) {
		fputs(i ? ";" : "", file);
		write_name(file, frames[i].name);
		fputs(frames[i].in_kernel ? "_[k]" : "", file);
	}
	fprintf(file, " %llu\n", ns);
}

static void put_call(const struct report *report, const struct record *record)
{
	const struct value *stack = record_get(record, F_stack);
	struct folded_state *state = report->state;

	if (!stack->number || stack->number > MAX_CALL_DEPTH)
		return;
	state->frames[stack->number - 1].in_kernel = record_number(record, F_in_kernel);
	for (size_t i = 0; i < stack->number; i++)
		state->frames[i].name = stack->texts[i];
	if (record_number(record, F_self_ns))
		write_line(report->file, state->frames, stack->number,
			   record_number(record, F_self_ns));
}

static int put(struct report *report, const struct record *record)
{
	struct folded_state *state = report->state;
	struct stack_path path;

	if (record_is(record, T_start)) {
		state->has_tree = record_lists(record, F_views, "call");
	} else if (record_is(record, T_call)) {
		put_call(report, record);
	} else if (has_stack(record) && !state->has_tree) {
		stack_path_of(&path, record, WITH_OWNER | WITH_ACTIVITY_LAST);
		write_line(report->file, path.frames, path.count,
			   record_number(record, F_total_ns));
	} else if (record_is(record, T_end)) {
		notice_overhead(record);
		if (!state->has_tree)
			notice_losses(report->views, record);
	}
	return 0;
}

const struct report_ops folded_report = {
	.name = "folded",
	.made_from = { T_call, T_stack },
	.lack = "no call tree to fold, and no profile",
	.state_size = sizeof(struct folded_state),
	.put = put,
};

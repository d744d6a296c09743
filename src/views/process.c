// SPDX-License-Identifier: MIT
/* The `process` record: one process's whole time as a member. */
#include "util/util.h"
#include "views/fields.h"
#include "views/views.h"

enum {
	WHO,
	PPID = WHO + WHO_COUNT,
	PARENT_ID,
	START,
	WALL,
	OUTCOME
};
enum {
	FIGURES = OUTCOME + OUTCOME_COUNT
};

static const struct field fields[] = {
	[WHO] = WHO_FIELDS,
	[PPID] = { "ppid", FIELD_NUMBER },
	[PARENT_ID] = { "parent_id", FIELD_NUMBER },
	[START] = { "start_ns", FIELD_NUMBER },
	[WALL] = { "wall_ns", FIELD_NUMBER },
	[OUTCOME] = OUTCOME_FIELDS,
	[FIGURES] = FIGURE_FIELDS,
};

static const struct record_type type = { "process", fields, ARRAY_SIZE(fields) };

static void on_event(const struct view_context *context, const struct event *event)
{
	const struct process *process = event->process, *parent = process->parent;
	u64 until = min_u64(process->window.until, event->time);
	struct record record = { &type };

	if (event->kind != EVENT_ENDED)
		return;
	fill_who(&record.values[WHO], process, NULL);
	record.values[PPID] = value_id(parent ? parent->who.pid : 0);
	record.values[PARENT_ID] = value_id(parent && parent->member ? parent->id : 0);
	record.values[START] = value_number(process->window.since);
	record.values[WALL] = value_number(excess(until, process->window.since));
	fill_outcome(&record.values[OUTCOME], process->wait_status);
	fill_figures(&record.values[FIGURES], &process->total, context->ledger->measured);
	context->sink->put(context->sink, &record);
}

static const struct layout layout = {
	.type = "process",
	.title = "Processes",
	.rank_by = { "oncpu_ns", "wait_ns" },
	.columns = {
		{ "PID", "pid", COLUMN_ID },
		{ "COMM", "comm", COLUMN_NAME },
		{ "WALL", "wall_ns", COLUMN_LENGTH },
		TIME_COLUMNS,
		{ "EXIT", NULL, COLUMN_NOTE, outcome_note },
	},
};

const struct view process_view = {
	.name = "process",
	.event = on_event,
	.layouts = &layout,
	.layout_count = 1,
};

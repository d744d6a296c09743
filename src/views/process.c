// SPDX-License-Identifier: MIT
/* The `process` record: one process's whole time as a member. */
#include <string.h>

#include "diagnosis/wait_hint.h"
#include "records/framing.h"
#include "views/fields.h"

static const struct field fields[] = {
	WHO_FIELDS,
	{ F_ppid, FIELD_NUMBER },
	LINK_FIELD(F_parent_id),
	{ F_start_ns, FIELD_NUMBER },
	{ F_wall_ns, FIELD_NUMBER },
	OUTCOME_FIELDS,
	FIGURE_FIELDS,
	{ F_argv, FIELD_LIST },
	{ F_argv_truncated, FIELD_FLAG },
	GROUP_FIELD,
	{ F_runtime, FIELD_TEXT },
	{ F_runtime_version, FIELD_TEXT },
	{ F_runtime_known, FIELD_FLAG },
};

static const struct record_type type = RECORD_TYPE(T_process, fields);

/* The arguments of a live member's latest exec. The view's state maps a process's id to them. */
struct saved_args {
	size_t size;
	bool truncated;
	char text[];
};

static int save_args(struct map *by_process, const struct event *event)
{
	struct saved_args *args = calloc(1, sizeof(*args) + event->args_size + 1);

	free(map_remove(by_process, event->process->id, 0));
	if (!args || map_put(by_process, event->process->id, 0, args)) {
		free(args);
		return -ENOMEM;
	}
	args->size = event->args_size;
	args->truncated = event->truncated;
	memcpy(args->text, event->args, args->size);
	return 0;
}

static void put_process(const struct view_context *context, const struct event *event)
{
	const struct process *process = event->process, *parent = process->parent;
	struct saved_args *args = map_remove(context->state, process->id, 0);
	struct record record = { &type };

	fill_who(&record, process, NULL);
	record_set(&record, F_ppid, value_id(parent ? parent->who.pid : 0));
	record_set(&record, F_parent_id,
		   value_id(parent && parent->life != LIFE_NON_MEMBER ? parent->id : 0));
	record_set(&record, F_start_ns, process->joined);
	record_set(&record, F_wall_ns, process_wall_ns(process, event->time));
	fill_outcome(&record, process->wait_status);
	fill_figures(&record, &process->total, context->ledger);
	if (args && args->size)
		record_set(&record, F_argv, split_args(args->text, args->size));
	if (args && args->size && args->truncated)
		record_set(&record, F_argv_truncated, true);
	if (process->runtime.kind) {
		record_set(&record, F_runtime, runtime_name(process->runtime.kind));
		record_set(&record, F_runtime_version,
			   *process->runtime.version ? process->runtime.version : NULL);
		record_set(&record, F_runtime_known, process->runtime.known);
	}
	sink_put(context->sink, &record);
	free(args);
}

static int on_event(const struct view_context *context, const struct event *event)
{
	if (event->kind == EVENT_ENDED)
		put_process(context, event);
	if (event->kind == EVENT_EXEC && event->args && !event->error && !event->mention &&
	    !event->rowless)
		return save_args(context->state, event);
	return 0;
}

static void release(void *state)
{
	map_clear(state, free);
}

// clang-format off
const struct view process_view = {
	.name = "process",
	.state_size = sizeof(struct map),
	.event = on_event,
	.release = release,
	.types = { &type },
	.presenter = { sizeof(struct wait_hint), hint_at_long_waits },
	.layouts = LIST_OF(layout,
		{
			.type = T_process, .title = "Processes", .by_process = true, .rank_by = { F_oncpu_ns, F_wait_ns },
			.columns = {
				PROCESS_COLUMNS, { "WALL", F_wall_ns, COLUMN_LENGTH }, TIME_COLUMNS,
				{ "EXIT", F_NONE, COLUMN_NOTE, outcome_note },
			},
		},
		REMARKS()),
	.metrics = LIST_OF(metric,
		{ "exits_total", T_process, F_NONE, "Processes that exited, or were killed.",
		  { COMM_LABEL, { "status", F_status }, { "signal", F_signal } }, process_has_ended }),
	.comparisons = LIST_OF(comparison,
		{ T_command, .table = 0, .title = "The command", .has_own_scale = true,
		  .rules = { { F_wall_ns, RULE_BAD | RULE_PER_CALL | RULE_DERIVED },
			     { F_oncpu_ns, RULE_BAD | RULE_PER_CALL | RULE_DERIVED } } }),
};
// clang-format on

// SPDX-License-Identifier: MIT
/* The log's `spawn`, `exec` and `exit` records, and the `spawn_count` records that add them up. */
#include <string.h>

#include "records/aggregator.h"
#include "records/labels.h"
#include "views/fields.h"

static const char *const call_names[] = {
	[CALL_FORK] = "fork",	  [CALL_VFORK] = "vfork",   [CALL_CLONE] = "clone",
	[CALL_CLONE3] = "clone3", [CALL_EXECVE] = "execve", [CALL_EXECVEAT] = "execveat",
};

_Static_assert(ARRAY_SIZE(call_names) == SPAWN_CALLS, "a spawn call has no name");

static const struct field spawn_fields[] = {
	WHO_FIELDS,
	{ F_syscall, FIELD_TEXT },
	{ F_errno, FIELD_TEXT },
	{ F_child, FIELD_NUMBER },
	LINK_FIELD(F_child_id),
	{ F_thread, FIELD_FLAG },
};

static const struct field exec_fields[] = {
	WHO_FIELDS,
	{ F_syscall, FIELD_TEXT },
	{ F_errno, FIELD_TEXT },
	{ F_path, FIELD_TEXT },
	{ F_argv, FIELD_LIST },
	{ F_argv_truncated, FIELD_FLAG },
	{ F_mention, FIELD_FLAG },
	{ F_matched, FIELD_TEXT },
};

static const struct field exit_fields[] = {
	WHO_FIELDS,
	OUTCOME_FIELDS,
};

static const struct field count_fields[] = {
	NAME_FIELD(F_syscall),
	SUM_FIELD(F_calls),
	SUM_FIELD(F_threads),
	SUM_FIELD(F_errors),
};

static const struct record_type count_type =
	RECORD_TYPE(T_spawn_count, count_fields, .scoped = true);

/*
 * The one rule that counts spawn and exec calls, for the live run, a replay and Prometheus. A saved
 * run does not say whether --failed was given, so `errors` is absent until a call has failed.
 */
static bool count_call(const struct record *call, struct record *count)
{
	bool failed = record_has(call, F_errno);

	*count = (struct record){ .type = &count_type };
	record_set(count, F_syscall, *record_get(call, F_syscall));
	record_set(count, F_calls, 1);
	record_set(count, F_threads, !failed && record_find(call, F_thread)->number);
	if (failed)
		record_set(count, F_errors, 1);
	return !record_find(call, F_mention)->number; /* a mention is a call by a non-member */
}

/* By enum event_kind. A kind that is not listed here is not logged. */
static const struct record_type log_types[] = {
	[EVENT_SPAWN] = RECORD_TYPE(T_spawn, spawn_fields, .log = true, .for_summary = count_call),
	[EVENT_EXEC] = RECORD_TYPE(T_exec, exec_fields, .log = true, .for_summary = count_call),
	[EVENT_EXIT] = RECORD_TYPE(T_exit, exit_fields, .log = true),
};

static void fill_exec(struct record *record, const struct event *event)
{
	record_set(record, F_path, event->path);
	record_set(record, F_mention, event->mention);
	if (event->name)
		record_set(record, F_matched, event->name);
	if (event->args)
		record_set(record, F_argv, split_args(event->args, event->args_size));
	if (event->args && event->truncated)
		record_set(record, F_argv_truncated, true);
}

static void fill_call(struct record *record, const struct event *event, char name[ERRNO_NAME_SIZE])
{
	record_set(record, F_syscall, call_names[event->call]);
	if (event->error)
		record_set(record, F_errno, errno_name(name, (u32)event->error));
	if (event->kind == EVENT_EXEC) {
		fill_exec(record, event);
		return;
	}
	record_set(record, F_child, value_id(event->child_pid));
	record_set(record, F_child_id, value_id(event->child ? event->child->id : 0));
	record_set(record, F_thread, event->thread);
}

static int on_event(const struct view_context *context, const struct event *event)
{
	struct record record = { 0 }, count;
	char error[ERRNO_NAME_SIZE];

	if (event->kind >= ARRAY_SIZE(log_types) || !log_types[event->kind].id)
		return 0;
	record.type = &log_types[event->kind];
	fill_who(&record, event->process, event->comm);
	if (event->kind == EVENT_EXIT)
		fill_outcome(&record, event->wait_status);
	else
		fill_call(&record, event, error);
	if (context->config->logs_spawns)
		sink_put(context->sink, &record);
	return record_for_summary(&record, &count) ? aggregator_add(context->state, &count) : 0;
}

static int put_records(const struct view_context *context, struct timeframe timeframe)
{
	for (int call = 0; timeframe.scope == SCOPE_TOTAL && call < SPAWN_CALLS; call++) {
		const u64 *unlogged = context->ledger->unlogged.counts[call];
		struct record count = { .type = &count_type };

		record_set(&count, F_syscall, call_names[call]);
		if (!aggregator_find(context->state, &count) && !unlogged[false] && !unlogged[true])
			continue;
		record_set(&count, F_calls,
			   record_number(&count, F_calls) + unlogged[false] + unlogged[true]);
		record_set(&count, F_threads, record_number(&count, F_threads) + unlogged[true]);
		count.timeframe = timeframe;
		record_set(&count, F_errors,
			   value_if(context->config->failed, record_number(&count, F_errors)));
		sink_put(context->sink, &count);
	}
	return 0;
}

static void describe_exec(const struct record *record, FILE *line)
{
	const struct value *argv = record_get(record, F_argv);

	fprintf(line, " %s %s", record_text(record, F_syscall), record_text(record, F_path));
	for (size_t i = 0; i < argv->number; i++) {
		const char *word = argv->texts[i];

		fputs(i ? " " : ": ", line);
		fprintf(line, !*word || strchr(word, ' ') ? "'%s'" : "%s", word);
	}
	if (record_has(record, F_argv_truncated))
		fputs(" ...", line);
	if (record_number(record, F_mention))
		fprintf(line, " (mentions %s)", record_text(record, F_matched));
}

static void describe_spawn(const struct record *record, FILE *line)
{
	fprintf(line, " %s",
		record_has(record, F_syscall) ? record_text(record, F_syscall) : "kernel");
	if (record_has(record, F_errno))
		return;
	fprintf(line, " -> %s ", record_number(record, F_thread) ? "thread" : "process");
	if (record_has(record, F_child))
		fprintf(line, "%llu", record_number(record, F_child));
	else
		fputc('-', line);
}

static void describe(const struct record *record, FILE *line)
{
	char outcome[NOTE_SIZE], label[LABEL_SIZE];

	if (!record_is(record, T_spawn) && !record_is(record, T_exec) && !record_is(record, T_exit))
		return;
	fprintf(line, "%-5s %s", type_names[record->type->id], process_label(label, record));
	if (record_is(record, T_spawn)) {
		describe_spawn(record, line);
	} else if (record_is(record, T_exec)) {
		describe_exec(record, line);
	} else {
		outcome_note(record, outcome);
		fprintf(line, " %s %s", record_has(record, F_signal) ? "signal" : "status",
			outcome);
	}
	if (!record_is(record, T_exit) && record_has(record, F_errno))
		fprintf(line, " failed: %s", record_text(record, F_errno));
}

static void call_note(const struct record *record, char out[NOTE_SIZE])
{
	snprintf(out, NOTE_SIZE, "%s",
		 record_has(record, F_syscall) ? record_text(record, F_syscall) : "(kernel)");
}

/* Every command has one exec. */
static bool spawns_matter(const struct record *count)
{
	return record_number(count, F_calls) > 1 || record_number(count, F_errors);
}

// clang-format off
const struct view spawn_view = {
	.name = "spawn",
	.needs = NEEDS_TRACER,
	.state_size = sizeof(struct aggregator),
	.event = on_event,
	.put_records = put_records,
	.release = aggregator_clear,
	.types = { &log_types[EVENT_SPAWN], &log_types[EVENT_EXEC], &log_types[EVENT_EXIT],
		   &count_type },
	.describe = describe,
	.layouts = LIST_OF(layout,
		{
			.type = T_spawn_count, .title = "Spawns", .matters = spawns_matter, .by_process = true,
			.columns = {
				{ "SYSCALL", F_NONE, COLUMN_NOTE, call_note }, { "CALLS", F_calls, COLUMN_COUNT },
				{ "THREADS", F_threads, COLUMN_COUNT }, { "FAILED", F_errors, COLUMN_COUNT },
			},
		}),
	.metrics = LIST_OF(metric,
		{ "spawn_calls_total", T_spawn_count, F_calls,
		  "Fork and exec calls.", { { "syscall", F_syscall } } },
		{ "spawn_errors_total", T_spawn_count, F_errors,
		  "Fork and exec calls that failed.", { { "syscall", F_syscall } } }),
};
// clang-format on

// SPDX-License-Identifier: MIT
/* The `process_syscall` record: one system call of one process or thread. */
#include "account/syscall.h"
#include "views/fields.h"

static const struct field fields[] = {
	OWNER_FIELDS,	     NAME_FIELD(F_name),    NAME_FIELD(F_abi),	    SUM_FIELD(F_calls),
	SUM_FIELD(F_errors), SUM_FIELD(F_oncpu_ns), SUM_FIELD(F_offcpu_ns),
};

static const struct record_type type = RECORD_TYPE(T_process_syscall, fields, .scoped = true);

static int put_records(const struct view_context *context, struct timeframe timeframe)
{
	const struct aggregate *calls = &context->ledger->aggregates[VIEW_PROCESS_SYSCALL];
	bool total = timeframe.scope == SCOPE_TOTAL;
	const struct aggregate_entry *entry;

	vec_for_each(entry, aggregate_entries(calls, total)) {
		struct syscall_name call = syscall_name(entry->key.dimension << OUTCOME_BITS);
		const u64 *sums = entry_sums(entry, total);
		struct record record = { &type, .timeframe = timeframe };

		fill_owner(&record, context, &entry->key);
		record_set(&record, F_name, value_text(call.name));
		record_set(&record, F_abi, value_text(call.abi));
		record_set(&record, F_calls, value_number(sums[CALLS_MADE]));
		record_set(&record, F_errors, value_number(sums[CALLS_FAILED]));
		record_set(&record, F_oncpu_ns, value_number(sums[CALLS_ONCPU_NS]));
		record_set(&record, F_offcpu_ns, value_number(sums[CALLS_OFFCPU_NS]));
		context->sink->put(context->sink, &record);
	}
	return 0;
}

static int check(const struct config *config, struct error *error)
{
	if (config_has_view(config, VIEW_PROCESS_SYSCALL) && !config_has_view(config, VIEW_SYSCALL))
		return error_set(
			error, -EINVAL, "add --syscalls",
			"--per-process splits the table of system calls, and there is none");
	return 0;
}

// clang-format off
#define CALL_LAYOUT(layout_scope, heading, condition, ...) { \
	.type = T_process_syscall, .scope = (layout_scope), .title = (heading), .condition = F_tid, \
	.rank_by = { F_oncpu_ns }, .also_keep = F_offcpu_ns, \
	.columns = { \
		{ "PID", F_pid, COLUMN_ID }, __VA_ARGS__, { "SYSCALL", F_NONE, COLUMN_NAME, syscall_note }, \
		{ "CALLS", F_calls, COLUMN_COUNT }, { "ONCPU", F_oncpu_ns, COLUMN_TIME }, \
		{ "OFFCPU", F_offcpu_ns, COLUMN_TIME }, { "ERRORS", F_errors, COLUMN_COUNT }, \
	}, \
}

#define PROCESS_COLUMN { "COMM", F_comm, COLUMN_NAME }
#define THREAD_COLUMNS { "TID", F_tid, COLUMN_ID }, { "THREAD", F_thread_comm, COLUMN_NAME }

static const struct layout layouts[] = {
	CALL_LAYOUT(SCOPE_INTERVAL, NULL, without, PROCESS_COLUMN),
	CALL_LAYOUT(SCOPE_INTERVAL, NULL, with, THREAD_COLUMNS),
	CALL_LAYOUT(SCOPE_TOTAL, "System calls by process", without, PROCESS_COLUMN),
	CALL_LAYOUT(SCOPE_TOTAL, "System calls by thread", with, THREAD_COLUMNS),
};

#define CALL_LABELS COMM_LABEL, { "syscall", F_name }, { "abi", F_abi }

static const struct metric metrics[] = {
	{ "process_syscalls_total", T_process_syscall, F_calls,
	  "System calls that returned, by process name.", { CALL_LABELS } },
	{ "process_syscall_oncpu_seconds_total", T_process_syscall, F_oncpu_ns,
	  "On-CPU time in those calls.", { CALL_LABELS } },
	{ "process_syscall_offcpu_seconds_total", T_process_syscall, F_offcpu_ns,
	  "Off-CPU time in those calls.", { CALL_LABELS } },
	{ 0 },
};

static const struct option_spec options[] = {
	{ "per-process", 0, OPTION_VIEW, .help = "with -s, also for each process (each thread with -t)" },
	{ 0 },
};
// clang-format on

const struct view process_syscall_view = {
	.name = "process_syscall",
	.options = options,
	.check = check,
	.needs = NEEDS_TRACER,
	.put_records = put_records,
	.types = { &type },
	.metrics = metrics,
	VIEW_LAYOUTS(layouts),
};

// SPDX-License-Identifier: MIT
/* The `process_syscall` record: one system call of one process or thread. */
#include "account/syscall.h"
#include "views/fields.h"

static const struct field fields[] = {
	OWNER_FIELDS,	     NAME_FIELD(F_name),    NAME_FIELD(F_abi),	    SUM_FIELD(F_calls),
	SUM_FIELD(F_errors), SUM_FIELD(F_oncpu_ns), SUM_FIELD(F_offcpu_ns),
};

static const struct record_type type = RECORD_TYPE(T_process_syscall, fields, .scoped = true);

static void fill(struct record *record, const struct view_context *context,
		 const struct aggregate_key *key, const u64 *sums)
{
	struct syscall_name *call = context->state;

	*call = syscall_name(key->dimension << OUTCOME_BITS);
	fill_owner(record, context, key);
	record_set(record, F_name, call->name);
	record_set(record, F_abi, call->abi);
	record_set(record, F_calls, sums[CALLS_MADE]);
	record_set(record, F_errors, sums[CALLS_FAILED]);
	record_set(record, F_oncpu_ns, sums[CALLS_ONCPU_NS]);
	record_set(record, F_offcpu_ns, sums[CALLS_OFFCPU_NS]);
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
#define CALL_LAYOUT(heading, condition, ...) { \
	.type = T_process_syscall, .use = IN_BOTH, .title = (heading), .condition = F_tid, \
	.rank_by = { F_oncpu_ns }, .also_keep = F_offcpu_ns, \
	.columns = { \
		__VA_ARGS__, { "SYSCALL", F_NONE, COLUMN_NAME, syscall_note }, \
		{ "CALLS", F_calls, COLUMN_COUNT }, { "ONCPU", F_oncpu_ns, COLUMN_TIME }, \
		{ "OFFCPU", F_offcpu_ns, COLUMN_TIME }, { "ERRORS", F_errors, COLUMN_COUNT }, \
	}, \
}

#define CALL_LABELS COMM_LABEL, { "syscall", F_name }, { "abi", F_abi }

const struct view process_syscall_view = {
	.name = "process_syscall",
	.check = check,
	.needs = NEEDS_TRACER,
	.state_size = sizeof(struct syscall_name),
	.entries = { VIEW_PROCESS_SYSCALL, fill },
	.types = { &type },
	.options = LIST_OF(option_spec,
		{ "per-process", 0, OPTION_VIEW, .help = "with -s, also for each process (each thread with -t)" }),
	.layouts = LIST_OF(layout,
		CALL_LAYOUT("System calls by process", without, PROCESS_COLUMNS),
		CALL_LAYOUT("System calls by thread", with, THREAD_COLUMNS)),
	.metrics = LIST_OF(metric,
		{ "process_syscalls_total", T_process_syscall, F_calls,
		  "System calls that returned, by process name.", { CALL_LABELS } },
		{ "process_syscall_oncpu_seconds_total", T_process_syscall, F_oncpu_ns,
		  "On-CPU time in those calls.", { CALL_LABELS } },
		{ "process_syscall_offcpu_seconds_total", T_process_syscall, F_offcpu_ns,
		  "Off-CPU time in those calls.", { CALL_LABELS } }),
};
// clang-format on

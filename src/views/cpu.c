// SPDX-License-Identifier: MIT
/* The `cpu` record: a process's or a thread's time on one CPU. */
#include "views/fields.h"

static const struct field fields[] = {
	KEY_FIELD("cpu"),
	OWNER_FIELDS,
	FIGURE_FIELDS,
	{ "folded", FIELD_NUMBER },
};

static const struct record_type type = RECORD_TYPE("cpu", fields, .scoped = true);

static int put_records(const struct view_context *context, struct timeframe timeframe)
{
	const struct ledger *ledger = context->ledger;
	bool total = timeframe.scope == SCOPE_TOTAL;
	const struct aggregate_entry *entry;

	vec_for_each(entry, aggregate_entries(&ledger->aggregates[VIEW_CPU], total)) {
		const struct process *process = entry->key.process;
		struct record record = { &type, .timeframe = timeframe };

		record_set(&record, "cpu",
			   value_if(entry->key.dimension != CPU_UNKNOWN, entry->key.dimension));
		fill_owner(&record, context, &entry->key);
		fill_figures(&record, entry_cpu(entry, total), ledger);
		if (process && process->retention == RETENTION_A_GROUP)
			record_set(&record, "folded", value_number(process->group_size));
		context->sink->put(context->sink, &record);
	}
	return 0;
}

// clang-format off
#define INTERVAL_COLUMNS \
	{ "ONCPU%", "oncpu_ns", COLUMN_PERCENT }, { "RUN%", "run_ns", COLUMN_PERCENT }, \
	{ "WAIT%", "wait_ns", COLUMN_PERCENT }, INTERRUPT_COLUMNS, \
	{ "SWITCH", "switches", COLUMN_COUNT }

#define THREAD_COLUMNS \
	{ "PID", "pid", COLUMN_ID }, { "TID", "tid", COLUMN_ID }, \
	{ "THREAD", "thread_comm", COLUMN_NAME }

static const struct layout layouts[] = {
	{
		.type = "cpu", .scope = SCOPE_INTERVAL, .without = "tid",
		.rank_by = { "oncpu_ns", "wait_ns" }, .grouped = true,
		.columns = {
			{ "CPU", "cpu", COLUMN_ID }, { "PID", "pid", COLUMN_ID },
			{ "COMM", "comm", COLUMN_NAME }, INTERVAL_COLUMNS,
		},
	}, {
		.type = "cpu", .scope = SCOPE_INTERVAL, .with = "tid",
		.rank_by = { "oncpu_ns", "wait_ns" }, .grouped = true,
		.columns = { { "CPU", "cpu", COLUMN_ID }, THREAD_COLUMNS, INTERVAL_COLUMNS },
	}, {
		.type = "cpu", .scope = SCOPE_TOTAL, .with = "folded",
		.title = "Exited processes past the first 10,000, by command",
		.merge_by = { "proc_id" }, .rank_by = { "oncpu_ns", "wait_ns" },
		.columns = { { "COMM", "comm", COLUMN_NAME }, { "RUNS", "folded", COLUMN_ID }, TIME_COLUMNS },
	}, {
		.type = "cpu", .scope = SCOPE_TOTAL, .with = "tid", .title = "Threads",
		.merge_by = { "proc_id", "tid" }, .rank_by = { "oncpu_ns", "wait_ns" },
		.columns = { THREAD_COLUMNS, TIME_COLUMNS },
	}, {
		.type = "cpu", .scope = SCOPE_TOTAL, .title = "CPUs",
		.merge_by = { "cpu" }, .rank_by = { "oncpu_ns", "wait_ns" }, .grouped = true,
		.columns = {
			{ "CPU", "cpu", COLUMN_ID }, { "ONCPU%", "oncpu_ns", COLUMN_PERCENT },
			TIME_COLUMNS, { "TIMERS", "hrtimer_count", COLUMN_COUNT },
			{ "SWITCH", "switches", COLUMN_COUNT },
			{ "PREEMPT", "preemptions", COLUMN_COUNT },
		},
	},
};

#define CPU_LABELS COMM_LABEL, { "cpu", "cpu" }

static const struct metric metrics[] = {
	{ "oncpu_seconds_total", "cpu", "oncpu_ns",
	  "Time from switch-in to switch-out.", { CPU_LABELS } },
	{ "run_seconds_total", "cpu", "run_ns", "On-CPU time outside interrupts.", { CPU_LABELS } },
	{ "wait_seconds_total", "cpu", "wait_ns",
	  "Time runnable but not running.", { CPU_LABELS } },
	{ "hrtimer_seconds_total", "cpu", "hrtimer_ns",
	  "On-CPU time in hrtimer_interrupt.", { CPU_LABELS } },
	{ "irq_seconds_total", "cpu", "irq_ns",
	  "On-CPU time in device interrupts.", { CPU_LABELS } },
	{ "softirq_seconds_total", "cpu", "softirq_ns",
	  "On-CPU time in softirqs.", { CPU_LABELS } },
	{ "hrtimer_interrupts_total", "cpu", "hrtimer_count",
	  "Calls of hrtimer_interrupt.", { CPU_LABELS } },
	{ "switches_total", "cpu", "switches", "Switch-outs.", { CPU_LABELS } },
	{ "preemptions_total", "cpu", "preemptions",
	  "Switch-outs while still runnable.", { CPU_LABELS } },
	{ 0 },
};
// clang-format on

const struct view cpu_view = {
	.name = "cpu",
	.needs = NEEDS_TRACER,
	.put_records = put_records,
	.types = { &type },
	.metrics = metrics,
	VIEW_LAYOUTS(layouts),
};

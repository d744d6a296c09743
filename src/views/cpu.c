// SPDX-License-Identifier: MIT
/* The `cpu` record: a process's or a thread's time on one CPU. */
#include "views/fields.h"

static const struct field fields[] = {
	KEY_FIELD(F_cpu),
	OWNER_FIELDS,
	FIGURE_FIELDS,
	{ F_folded, FIELD_NUMBER },
};

static const struct record_type type = RECORD_TYPE(T_cpu, fields, .scoped = true);

static void fill(struct record *record, const struct view_context *context,
		 const struct aggregate_key *key, const u64 *sums)
{
	record_set(record, F_cpu, value_if(key->dimension != CPU_UNKNOWN, key->dimension));
	fill_owner(record, context, key);
	fill_figures(record, (const struct cpu_counters *)sums, context->ledger);
	if (key->process && key->process->retention == RETENTION_ROLLUP)
		record_set(record, F_folded, key->process->rollup_size);
}

// clang-format off
#define INTERVAL_COLUMNS \
	{ "ONCPU%", F_oncpu_ns, COLUMN_PERCENT }, { "RUN%", F_run_ns, COLUMN_PERCENT }, \
	{ "WAIT%", F_wait_ns, COLUMN_PERCENT }, INTERRUPT_COLUMNS, \
	{ "SWITCH", F_switches, COLUMN_COUNT }

#define CPU_LABELS COMM_LABEL, { "cpu", F_cpu }

const struct view cpu_view = {
	.name = "cpu",
	.needs = NEEDS_TRACER,
	.entries = { VIEW_CPU, fill },
	.types = { &type },
	.layouts = LIST_OF(layout,
		{
			.type = T_cpu, .use = IN_INTERVALS, .by_process = true, .without = F_tid,
			.rank_by = { F_oncpu_ns, F_wait_ns }, .grouped = true,
			.columns = { { "CPU", F_cpu, COLUMN_ID }, PROCESS_COLUMNS, INTERVAL_COLUMNS },
		}, {
			.type = T_cpu, .use = IN_INTERVALS, .by_process = true, .with = F_tid,
			.rank_by = { F_oncpu_ns, F_wait_ns }, .grouped = true,
			.columns = { { "CPU", F_cpu, COLUMN_ID }, THREAD_COLUMNS, INTERVAL_COLUMNS },
		}, {
			.type = T_cpu, .with = F_folded, .by_process = true,
			.title = "Exited processes past the first 10,000, by command",
			.merge_by = { F_proc_id }, .rank_by = { F_oncpu_ns, F_wait_ns },
			.columns = { { "COMM", F_comm, COLUMN_NAME }, { "RUNS", F_folded, COLUMN_ID }, TIME_COLUMNS },
		}, {
			.type = T_cpu, .with = F_tid, .title = "Threads", .by_process = true,
			.merge_by = { F_proc_id, F_tid }, .rank_by = { F_oncpu_ns, F_wait_ns },
			.columns = { THREAD_COLUMNS, TIME_COLUMNS },
		}, {
			.type = T_cpu, .title = "CPUs",
			.merge_by = { F_cpu }, .rank_by = { F_oncpu_ns, F_wait_ns }, .grouped = true,
			.columns = {
				{ "CPU", F_cpu, COLUMN_ID }, { "ONCPU%", F_oncpu_ns, COLUMN_PERCENT },
				TIME_COLUMNS, { "TIMERS", F_hrtimer_count, COLUMN_COUNT },
				{ "SWITCH", F_switches, COLUMN_COUNT },
				{ "PREEMPT", F_preemptions, COLUMN_COUNT },
			},
		}),
	.metrics = LIST_OF(metric,
		{ "oncpu_seconds_total", T_cpu, F_oncpu_ns,
		  "Time from switch-in to switch-out.", { CPU_LABELS } },
		{ "run_seconds_total", T_cpu, F_run_ns, "On-CPU time outside interrupts.", { CPU_LABELS } },
		{ "wait_seconds_total", T_cpu, F_wait_ns,
		  "Time runnable but not running.", { CPU_LABELS } },
		{ "hrtimer_seconds_total", T_cpu, F_hrtimer_ns,
		  "On-CPU time in hrtimer_interrupt.", { CPU_LABELS } },
		{ "irq_seconds_total", T_cpu, F_irq_ns,
		  "On-CPU time in device interrupts.", { CPU_LABELS } },
		{ "softirq_seconds_total", T_cpu, F_softirq_ns,
		  "On-CPU time in softirqs.", { CPU_LABELS } },
		{ "hrtimer_interrupts_total", T_cpu, F_hrtimer_count,
		  "Calls of hrtimer_interrupt.", { CPU_LABELS } },
		{ "switches_total", T_cpu, F_switches, "Switch-outs.", { CPU_LABELS } },
		{ "preemptions_total", T_cpu, F_preemptions,
		  "Switch-outs while still runnable.", { CPU_LABELS } }),
	.comparisons = LIST_OF(comparison,
		{ T_cpu, .table = 3, .named_by = F_comm,
		  .rules = { { F_oncpu_ns, RULE_OWNED | RULE_STAND_IN }, { F_wait_ns, RULE_OWNED | RULE_STAND_IN },
			     { F_softirq_ns, RULE_BY_PROCESS }, { F_switches, RULE_BY_PROCESS, .each_ns = 1000 } } }),
};
// clang-format on

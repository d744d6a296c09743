// SPDX-License-Identifier: MIT
#include "records/framing.h"

/* The order of the fields is that of the CSV columns, which must not move: a new one goes last. */
static const struct field start_fields[] = {
	{ F_schema, FIELD_NUMBER },
	{ F_version, FIELD_TEXT },
	{ F_backend, FIELD_TEXT },
	{ F_hrtimer_source, FIELD_TEXT },
	{ F_kernel, FIELD_TEXT },
	{ F_cpus, FIELD_NUMBER },
	{ F_target, FIELD_TEXT },
	{ F_target_kind, FIELD_TEXT },
	{ F_processes, FIELD_NUMBER },
	{ F_interval_ns, FIELD_NUMBER },
	{ F_views, FIELD_LIST },
	{ F_unmeasured, FIELD_LIST },
	{ F_top, FIELD_NUMBER },
	{ F_hist, FIELD_FLAG },
	{ F_host, FIELD_TEXT },
	{ F_target_args, FIELD_LIST },
	{ F_slow_args, FIELD_LIST },
	{ F_target_quoted, FIELD_TEXT },
	{ F_irq_time_accounting, FIELD_FLAG },
	{ F_downstream, FIELD_FLAG },
	{ F_options, FIELD_LIST },
};

const struct yardstick_fields yardstick_fields[YARDSTICKS] = {
	[YARDSTICK_LOOP] = { F_loop_ns, F_loop_count },
	[YARDSTICK_COLD] = { F_cold_ns, F_cold_count },
};

#define YARDSTICK_FIELDS \
	SUM_FIELD(F_loop_ns), SUM_FIELD(F_loop_count), SUM_FIELD(F_cold_ns), SUM_FIELD(F_cold_count)

static const struct field interval_fields[] = {
	SUM_FIELD(F_span_ns),	{ F_lost, FIELD_COUNTS, ROLE_SUM }, SUM_FIELD(F_oncpu_ns),
	SUM_FIELD(F_unseen_ns), SUM_FIELD(F_overhead_ns),	    YARDSTICK_FIELDS,
};

static const struct field end_fields[] = {
	SUM_FIELD(F_span_ns),	   { F_lost, FIELD_COUNTS, ROLE_SUM },
	{ F_cut_off, FIELD_FLAG }, /* set only by a replay of a cut-off run */
	SUM_FIELD(F_oncpu_ns),	   SUM_FIELD(F_unseen_ns),
	SUM_FIELD(F_overhead_ns),  { F_excerpt, FIELD_FLAG }, /* set by --from and --to */
	YARDSTICK_FIELDS,
};

const struct record_type start_type = RECORD_TYPE(T_start, start_fields);
const struct record_type interval_type = RECORD_TYPE(T_interval, interval_fields);
const struct record_type end_type = RECORD_TYPE(T_end, end_fields);

// clang-format off
const struct loss_spec core_losses[CORE_LOSSES] = {
	[LOSS_EVENTS] = { "events", "log lines, missing from the spawn counts too; times are whole" },
	[LOSS_SWITCHES] = { "switches", "switch(es) that the kernel did not show; part of a slice is left out" },
	[LOSS_PROCESSES] = { "processes", "processes without a row of their own" },
	[LOSS_THREADS] = { "threads", "times that a thread found no room in the tables" },
	[LOSS_ROWS] = { "rows", "times that a row found no room; its time is in the CPU totals" },
	[LOSS_HOOKS] = { "hooks", "times that the kernel skipped a probe" },
	[LOSS_RECORDS] = { "records", "trace records, and the time, calls and log lines that were in them" },
	[LOSS_CALLS] = { "calls", "calls that found no room in the tables" },
	[LOSS_UNPROBED] = { "unprobed_us", "in which a process was not probed; its calls then are missing" },
};
// clang-format on

bool was_lost_as(const struct record *closing, const char *name)
{
	const struct value *lost = record_get(closing, F_lost);

	for (size_t i = 0; i < lost->number; i++)
		if (lost->counts[i] && !strcmp(lost->texts[i], name))
			return true;
	return false;
}

bool was_lost(const struct record *closing, enum loss loss)
{
	return was_lost_as(closing, core_losses[loss].name);
}

const struct record_type *record_type_of(const struct view *const *views, enum type_id id)
{
	static const struct record_type *const frames[] = { &start_type, &interval_type, &end_type,
							    NULL };

	for (const struct record_type *const *types = frames; types;
	     types = *views ? (*views++)->types : NULL)
		for (; *types; types++)
			if ((*types)->id == id)
				return *types;
	return NULL;
}

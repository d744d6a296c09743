// SPDX-License-Identifier: MIT
#include "run/records.h"

#include <sys/utsname.h>
#include <unistd.h>

#include "records/framing.h"
#include "records/slow.h"
#include "run/probing.h"
#include "util/duration.h"
#include "util/version.h"

/* A source that traces can lack only the first two of these. One that does not lacks them all. */
static struct value list_unmeasured(const struct ledger *ledger)
{
	static const char *const names[] = { "requests", "hrtimer",  "irq",
					     "softirq",	 "switches", "spawns" };
	size_t end = ledger->traced ? 2U - ledger->has_hrtimer : ARRAY_SIZE(names);

	return value_list(names + ledger->has_requests, end - ledger->has_requests);
}

void put_start(const struct run *run, struct sink *sink)
{
	const struct vec *args = &run->target->args;
	struct record record = { &start_type };
	const char *views[MAX_VIEWS];
	struct vec slow_args = { 0 };
	char length[DURATION_SIZE];
	struct utsname system;
	size_t count = 0;

	for (; run->views[count]; count++)
		views[count] = run->views[count]->name;
	uname(&system);
	record_set(&record, F_schema, value_number(SCHEMA_VERSION));
	record_set(&record, F_version, value_text(PROCSTAT_VERSION));
	record_set(&record, F_backend, value_text(run->source->ops->name));
	record_set(&record, F_hrtimer_source, value_text(run->source->hrtimer));
	record_set(&record, F_kernel, value_text(system.release));
	record_set(&record, F_cpus, value_number((u64)sysconf(_SC_NPROCESSORS_ONLN)));
	record_set(&record, F_target, value_text(run->target->typed));
	record_set(&record, F_target_kind, value_text(target_kind_name(run->target)));
	record_set(&record, F_processes, value_number(run->ledger.processes.members.count));
	record_set(&record, F_interval_ns, value_number(run->interval_ns));
	record_set(&record, F_views, value_list(views, count));
	record_set(&record, F_unmeasured, list_unmeasured(&run->ledger));
	record_set(&record, F_top, value_number(run->top));
	record_set(&record, F_hist, value_number(run->histograms));
	record_set(&record, F_host, value_text(system.nodename));
	record_set(&record, F_target_args,
		   value_list((const char *const *)args->items, args->count));
	record_set(&record, F_target_quoted, value_text(run->target->quoted));
	record_set(
		&record, F_options,
		value_list((const char *const *)run->kept_options.items, run->kept_options.count));
	if (run->ledger.clock_lacks_irqs)
		record_set(&record, F_irq_time_accounting, value_number(true));
	if (run->config->downstream)
		record_set(&record, F_downstream, value_number(true));
	if (config_has_view(run->config, VIEW_SLOW)) {
		list_slow_args(&run->config->settings, &slow_args, length);
		record_set(&record, F_slow_args,
			   value_list((const char *const *)slow_args.items, slow_args.count));
	}
	sink->put(sink, &record);
	vec_clear(&slow_args, NULL);
}

static u64 target_oncpu_ns(const struct ledger *ledger, bool total)
{
	const struct aggregate_entry *entry;
	u64 ns = 0;

	vec_for_each(entry, aggregate_entries(&ledger->aggregates[VIEW_CPU], total))
		ns += cpu_oncpu_ns(entry_cpu(entry, total));
	return ns;
}

static void fill_yardsticks(struct record *record, const struct ledger *ledger, bool total)
{
	for (enum yardstick which = 0; which < YARDSTICKS; which++) {
		struct yardstick_sums now = ledger->yardsticks[which];
		struct yardstick_sums earlier =
			total ? (struct yardstick_sums){ 0 } : ledger->earlier_yardsticks[which];

		record_set(record, yardstick_fields[which].ns, now.ns - earlier.ns);
		record_set(record, yardstick_fields[which].count, now.count - earlier.count);
	}
}

void put_close(const struct run *run, struct timeframe timeframe, const struct losses *lost,
	       struct sink *sink)
{
	bool end = timeframe.scope == SCOPE_TOTAL;
	struct record record = { end ? &end_type : &interval_type };
	const char *names[LOSSES];
	u64 counts[LOSSES];
	size_t count = 0;

	/* The losses of views that are off are listed too, so that every run has the same keys. */
	for (u32 loss = 0; loss < LOSSES; loss++) {
		names[count] = loss < CORE_LOSSES ? core_losses[loss].name :
						    run->all_views[loss - CORE_LOSSES]->loss.name;
		counts[count] = lost->counts[loss];
		if (names[count])
			count++;
	}
	record_set(&record, F_span_ns, value_number(timeframe.ns));
	record_set(&record, F_lost, value_counts(names, counts, count));
	record_set(&record, F_oncpu_ns, value_number(target_oncpu_ns(&run->ledger, end)));
	record_set(&record, F_unseen_ns, value_number(lost->unseen_ns));
	record_set(&record, F_overhead_ns, probing_cost(&run->config->plan, &run->ledger, end));
	fill_yardsticks(&record, &run->ledger, end);
	sink->put(sink, &record);
}

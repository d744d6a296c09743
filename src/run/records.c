// SPDX-License-Identifier: MIT
#include "run/records.h"

#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "util/version.h"

enum {
	SCHEMA,
	RELEASE,
	BACKEND,
	HRTIMER,
	KERNEL,
	CPUS,
	TARGET,
	KIND,
	PROCESSES,
	INTERVAL
};
enum {
	VIEWS = INTERVAL + 1,
	UNMEASURED,
	TOP,
	HIST
};

static const struct field start_fields[] = {
	[SCHEMA] = { "schema", FIELD_NUMBER },
	[RELEASE] = { "version", FIELD_TEXT },
	[BACKEND] = { "backend", FIELD_TEXT },
	[HRTIMER] = { "hrtimer_source", FIELD_TEXT },
	[KERNEL] = { "kernel", FIELD_TEXT },
	[CPUS] = { "cpus", FIELD_NUMBER },
	[TARGET] = { "target", FIELD_TEXT },
	[KIND] = { "target_kind", FIELD_TEXT },
	[PROCESSES] = { "processes", FIELD_NUMBER },
	[INTERVAL] = { "interval_ns", FIELD_NUMBER },
	[VIEWS] = { "views", FIELD_LIST },
	[UNMEASURED] = { "unmeasured", FIELD_LIST },
	[TOP] = { "top", FIELD_NUMBER },
	[HIST] = { "hist", FIELD_FLAG },
};

static const struct field close_fields[] = {
	{ "span_ns", FIELD_NUMBER, ROLE_SUM },
	{ "lost", FIELD_COUNTS, ROLE_SUM },
	{ "cut_off", FIELD_FLAG }, /* only in an `end` that a replay had to make up */
};

static const struct record_type start_type = { "start", start_fields, ARRAY_SIZE(start_fields) };
static const struct record_type interval_type = { "interval", close_fields,
						  ARRAY_SIZE(close_fields) - 1 };
static const struct record_type end_type = { "end", close_fields, ARRAY_SIZE(close_fields) };

const struct record_type *record_type_named(const struct view *const *views, const char *name)
{
	static const struct record_type *const frames[] = { &start_type, &interval_type, &end_type,
							    NULL };

	for (const struct record_type *const *types = frames; types;
	     types = *views ? (*views++)->types : NULL)
		for (; *types; types++)
			if (!strcmp((*types)->name, name))
				return *types;
	return NULL;
}

static const char *const loss_names[LOSSES] = {
	[LOSS_EVENTS] = "events",   [LOSS_SWITCHES] = "switches", [LOSS_PROCESSES] = "processes",
	[LOSS_THREADS] = "threads", [LOSS_ROWS] = "rows",	  [LOSS_HOOKS] = "hooks",
	[LOSS_RECORDS] = "records", [LOSS_CALLS] = "calls",	  [LOSS_BLAME] = "blame",
	[LOSS_HITS] = "hits",
};

static const struct {
	enum measured flag;
	const char *name;
} measures[] = {
	{ MEASURED_HRTIMER, "hrtimer" }, { MEASURED_IRQS, "irq" },
	{ MEASURED_IRQS, "softirq" },	 { MEASURED_SWITCHES, "switches" },
	{ MEASURED_SPAWNS, "spawns" },
};

static struct value list_unmeasured(const struct ledger *ledger, const char **names)
{
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(measures); i++)
		if (!(ledger->measured & measures[i].flag))
			names[count++] = measures[i].name;
	return value_list(names, count);
}

void put_start(const struct run *run, struct sink *sink)
{
	struct record record = { &start_type };
	const char *views[MAX_VIEWS], *unmeasured[ARRAY_SIZE(measures)];
	struct utsname system;
	size_t count = 0;

	for (; run->views[count]; count++)
		views[count] = run->views[count]->name;
	uname(&system);
	record.values[SCHEMA] = value_number(SCHEMA_VERSION);
	record.values[RELEASE] = value_text(PROCSTAT_VERSION);
	record.values[BACKEND] = value_text(run->source->ops->name);
	record.values[HRTIMER] = value_text(run->source->hrtimer);
	record.values[KERNEL] = value_text(system.release);
	record.values[CPUS] = value_number((u64)sysconf(_SC_NPROCESSORS_ONLN));
	record.values[TARGET] = value_text(run->target->typed);
	record.values[KIND] = value_text(target_kind_name(run->target));
	record.values[PROCESSES] = value_number(run->ledger.watched.count);
	record.values[INTERVAL] = value_number(run->interval_ns);
	record.values[VIEWS] = value_list(views, count);
	record.values[UNMEASURED] = list_unmeasured(&run->ledger, unmeasured);
	record.values[TOP] = value_number(run->top);
	record.values[HIST] = value_number(run->histograms);
	sink->put(sink, &record);
}

void put_close(struct span span, const u64 *lost, struct sink *sink)
{
	struct record record = {
		.type = span.scope == SCOPE_TOTAL ? &end_type : &interval_type,
		.values = { value_number(span.ns), value_counts(loss_names, lost, LOSSES) },
	};

	sink->put(sink, &record);
}

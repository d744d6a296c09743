// SPDX-License-Identifier: MIT
/* The `budget` record: all of a process's or a thread's time. The `wait` record: its waits. */
#include "account/sleep.h"
#include "records/aggregator.h"
#include "records/budget.h"
#include "util/duration.h"
#include "views/fields.h"

static const struct field fields[] = {
	OWNER_FIELDS,
	SUM_FIELD(F_thread_ns),
	SUM_FIELD(F_oncpu_ns),
	SUM_FIELD(F_wait_ns),
	SUM_FIELD(F_throttled_ns),
	SUM_FIELD(F_steal_ns),
	SUM_FIELD(F_sleep_ns),
	SUM_FIELD(F_user_ns),
	SUM_FIELD(F_system_ns),
	SUM_FIELD(F_minor_faults),
	SUM_FIELD(F_major_faults),
	{ F_wait_max_ns, FIELD_NUMBER, ROLE_MAX },
	SUM_FIELD(F_reclaim_ns),
	{ F_busiest_ns, FIELD_NUMBER, ROLE_MAX },
	GROUP_FIELD,
};

static const struct field wait_fields[] = { DISTRIBUTION_FIELDS };

/* A table's row. It begins with a field for each enum budget_item, in that order. */
static const struct field row_fields[] = {
	SUM_FIELD(F_user),   SUM_FIELD(F_system),    SUM_FIELD(F_reclaim),   SUM_FIELD(F_running),
	SUM_FIELD(F_steal),  SUM_FIELD(F_waiting),   SUM_FIELD(F_throttled), SUM_FIELD(F_lock),
	SUM_FIELD(F_disk),   SUM_FIELD(F_fault),     SUM_FIELD(F_io),	     SUM_FIELD(F_stopped),
	SUM_FIELD(F_memory), SUM_FIELD(F_other),     SUM_FIELD(F_peer),	     SUM_FIELD(F_asleep),
	SUM_FIELD(F_parked), SUM_FIELD(F_idle),	     KEY_FIELD(F_proc_id),   KEY_FIELD(F_tid),
	{ F_pid },	     { F_name, FIELD_TEXT }, SUM_FIELD(F_thread_ns), SUM_FIELD(F_busy_ns),
};

_Static_assert(ARRAY_SIZE(row_fields) == ITEMS + 6, "an item has no field");

static const struct record_type row_type = RECORD_TYPE(T_row, row_fields);
static const struct record_type type = RECORD_TYPE(T_budget, fields, .scoped = true);
static const struct record_type wait_type = RECORD_TYPE(T_wait, wait_fields, .scoped = true);

/* One owner's figures, which three views' aggregates hold. */
struct owned {
	struct aggregate_key key;
	u64 oncpu_ns;
	u64 wait_ns;
	u64 sleep_ns;
	u64 peaks[BIN_SUMS];
	u64 sums[BUDGET_SPLIT + 1][BIN_SUMS]; /* by dimension */
};

static void add_entry(struct owned *owned, enum view_id view, const struct aggregate_entry *entry,
		      bool total)
{
	const u64 *sums = entry_sums(entry, total);

	if (view == VIEW_CPU) {
		owned->oncpu_ns += cpu_oncpu_ns(entry_cpu(entry, total));
		owned->wait_ns += entry_cpu(entry, total)->wait_ns;
	} else if (view == VIEW_SLEEP) {
		owned->sleep_ns += sleep_sums_ns(sums);
	} else if (entry->key.dimension == BUDGET_PEAKS) {
		memcpy(owned->peaks, sums, sizeof(owned->peaks));
	} else {
		memcpy(owned->sums[entry->key.dimension], sums, sizeof(owned->sums[0]));
	}
}

static int gather(const struct ledger *ledger, bool total, struct vec *owners, struct map *by_owner)
{
	static const enum view_id views[] = { VIEW_CPU, VIEW_BUDGET, VIEW_SLEEP };
	const struct aggregate_entry *entry;

	for (size_t i = 0; i < ARRAY_SIZE(views); i++) {
		vec_for_each(entry, aggregate_entries(&ledger->aggregates[views[i]], total)) {
			struct owned *owned;

			if (!entry->width || /* the distribution of waits */
			    ledger_omits(ledger, entry->key.process, total))
				continue;
			owned = map_find_or_add(by_owner, (uintptr_t)entry->key.process,
						(uintptr_t)entry->key.thread, owners,
						sizeof(*owned));
			if (!owned)
				return -ENOMEM;
			owned->key = entry->key;
			add_entry(owned, views[i], entry, total);
		}
	}
	return 0;
}

static void put_budget(const struct view_context *context, struct timeframe timeframe,
		       const struct owned *owned)
{
	const struct ledger *ledger = context->ledger;
	const u64 *usual = owned->sums[BUDGET_USUAL], *rare = owned->sums[BUDGET_RARE];
	const u64 *split = owned->sums[BUDGET_SPLIT];
	s64 wait_ns = (s64)(owned->wait_ns - rare[BUDGET_OVERLAP_NS]);
	struct record record = { &type, .timeframe = timeframe };

	/* On /proc, a process whose threads have rows may hold nothing but their spare ticks. */
	if (!ledger->traced && !usual[BUDGET_THREAD_NS] && !owned->oncpu_ns && !owned->wait_ns)
		return;
	fill_owner(&record, context, &owned->key);
	record_set(&record, F_thread_ns, usual[BUDGET_THREAD_NS]);
	record_set(&record, F_oncpu_ns, owned->oncpu_ns);
	record_set(&record, F_wait_ns, wait_ns > 0 ? (u64)wait_ns : 0);
	record_set(&record, F_throttled_ns,
		   value_if(ledger->has_quotas, rare[BUDGET_THROTTLED_NS]));
	record_set(&record, F_steal_ns, value_if(ledger->has_steal, rare[BUDGET_STEAL_NS]));
	record_set(&record, F_sleep_ns, owned->sleep_ns);
	record_set(&record, F_user_ns, value_if(ledger->has_usage, split[BUDGET_USER_NS]));
	record_set(&record, F_system_ns, value_if(ledger->has_usage, split[BUDGET_SYSTEM_NS]));
	record_set(&record, F_minor_faults,
		   value_if(ledger->has_usage, usual[BUDGET_MINOR_FAULTS]));
	record_set(&record, F_major_faults, value_if(ledger->has_usage, rare[BUDGET_MAJOR_FAULTS]));
	record_set(&record, F_wait_max_ns,
		   value_if(ledger->traced, owned->peaks[BUDGET_LONGEST_WAIT_NS]));
	record_set(&record, F_reclaim_ns, value_if(ledger->has_reasons, usual[BUDGET_RECLAIM_NS]));
	if (timeframe.scope == SCOPE_TOTAL)
		record_set(&record, F_busiest_ns,
			   value_if(ledger->has_reasons,
				    min_u64(owned->peaks[BUDGET_BUSIEST_NS], owned->oncpu_ns)));
	sink_put(context->sink, &record);
}

static void put_waits(const struct view_context *context, struct timeframe timeframe)
{
	const struct distribution *waits = ledger_read(
		context->ledger, subject_of(SUBJECT_WAIT, 0, 0), timeframe.scope == SCOPE_TOTAL);
	struct record record = { &wait_type, .timeframe = timeframe };

	if (!distribution_calls(waits))
		return;
	fill_distribution(&record, waits, (struct linear_scale){ 0 }, context->state);
	sink_put(context->sink, &record);
}

static int put_records(const struct view_context *context, struct timeframe timeframe)
{
	struct map by_owner = { 0 };
	struct vec owners = { 0 };
	const struct owned *owned;
	int result = gather(context->ledger, timeframe.scope == SCOPE_TOTAL, &owners, &by_owner);

	vec_for_each(owned, &owners)
		put_budget(context, timeframe, owned);
	put_waits(context, timeframe);
	vec_clear(&owners, free);
	map_clear(&by_owner, NULL);
	return result;
}

struct presentation {
	struct budget interval;
	struct aggregator rows;
};

static int add_to_row(struct aggregator *rows, const struct record *record)
{
	struct record row = record_as(&row_type, record);
	union comm name =
		comm_of(record_text(record, record_has(record, F_tid) ? F_thread_comm : F_comm));
	struct budget budget = { 0 };

	budget_add(&budget, record);
	for (int item = 0; item < ITEMS; item++)
		row.values[item] = value_number(budget.ns[item]);
	record_set(&row, F_name, name.text);
	record_set(&row, F_thread_ns, budget.thread_ns);
	record_set(&row, F_busy_ns, budget_busy_ns(&budget) + budget.ns[ITEM_PEER]);
	return aggregator_add(rows, &row);
}

/* An item is shown if it is a hundredth of the busy time, however long the other items are. */
static void say_items(const struct presenter_context *context, const struct budget *budget)
{
	u64 least = max_u64(budget_busy_ns(budget) / 100, 1);
	char text[ITEMS * 2 * DURATION_SIZE] = "", length[DURATION_SIZE], *end = text;

	for (int item = 0; item < ITEMS; item++)
		if (budget->ns[item] >= least)
			end += sprintf(end, "%s %s %s", end == text ? ":" : ",", item_names[item],
				       duration_format(length, budget->ns[item]));
	if (budget->thread_ns)
		put_remark(context, "Thread time %s%s", duration_format(length, budget->thread_ns),
			   text);
}

static int present(const struct presenter_context *context, const struct record *record)
{
	struct presentation *state = context->state;

	if (record_is(record, T_interval)) {
		say_items(context, &state->interval);
		state->interval = (struct budget){ 0 };
	} else if (record_is(record, T_end)) {
		aggregator_put(&state->rows, &row_type, record->timeframe, context->sink);
	} else if (context->scope == SCOPE_INTERVAL) {
		budget_add(&state->interval, record);
	} else if (record_is(record, T_budget) || record_is(record, T_sleep)) {
		return add_to_row(&state->rows, record);
	}
	return 0;
}

static void release(void *state)
{
	aggregator_clear(&((struct presentation *)state)->rows);
}

/* The budget has the sum of the waits. This table adds something only if they are long. */
static bool waits_matter(const struct record *waits)
{
	return record_number(waits, F_p99_ns) >= 10 * NS_PER_MS ||
	       record_number(waits, F_max_ns) >= 50 * NS_PER_MS;
}

// clang-format off
#define ITEM_COLUMN(heading, item) { heading, item, COLUMN_PERCENT, .optional = true }
#define ITEM_COLUMNS \
	{ "TIME", F_thread_ns, COLUMN_TIME }, \
	ITEM_COLUMN("USER", F_user), ITEM_COLUMN("SYS", F_system), ITEM_COLUMN("RECLAIM", F_reclaim), \
	ITEM_COLUMN("ONCPU", F_running), ITEM_COLUMN("STEAL", F_steal), ITEM_COLUMN("WAIT", F_waiting), \
	ITEM_COLUMN("THROTTLE", F_throttled), ITEM_COLUMN("LOCK", F_lock), \
	ITEM_COLUMN("DISK", F_disk), ITEM_COLUMN("FAULT", F_fault), ITEM_COLUMN("IO", F_io), \
	ITEM_COLUMN("STOP", F_stopped), ITEM_COLUMN("MEMORY", F_memory), \
	ITEM_COLUMN("OTHER", F_other), ITEM_COLUMN("PEER", F_peer), \
	ITEM_COLUMN("ASLEEP", F_asleep), ITEM_COLUMN("PARKED", F_parked), ITEM_COLUMN("IDLE", F_idle)

const struct view budget_view = {
	.name = "budget",
	.loss = { "budget", "times that a thread's time or calls found no room in the tables" },
	.state_size = sizeof(struct bucket_room),
	.put_records = put_records,
	.types = { &type, &wait_type },
	.presenter = { sizeof(struct presentation), present, release },
	.layouts = LIST_OF(layout,
		REMARKS(.use = IN_INTERVALS, .by_process = true),
		{
			.type = T_row, .without = F_tid, .leads = true, .by_process = true,
			.title = "Where the time went, in % of thread time",
			.rank_by = { F_busy_ns }, .percent_of = F_thread_ns,
			.columns = { { "PID", F_pid, COLUMN_ID }, { "COMM", F_name, COLUMN_NAME }, ITEM_COLUMNS },
		}, {
			.type = T_row, .with = F_tid, .leads = true, .by_process = true,
			.title = "Where the time went, in % of thread time",
			.rank_by = { F_busy_ns }, .percent_of = F_thread_ns,
			.columns = {
				{ "PID", F_pid, COLUMN_ID }, { "TID", F_tid, COLUMN_ID },
				{ "THREAD", F_name, COLUMN_NAME }, ITEM_COLUMNS,
			},
		}, {
			.by_process = true,
			.type = T_wait, .title = "Waits for a CPU", .histograms = true, .matters = waits_matter,
			.columns = {
				{ "WAITS", F_count, COLUMN_COUNT }, { "MEAN", F_mean_ns, COLUMN_LENGTH },
				{ "P50", F_p50_ns, COLUMN_LENGTH }, { "P90", F_p90_ns, COLUMN_LENGTH },
				{ "P99", F_p99_ns, COLUMN_LENGTH }, { "MAX", F_max_ns, COLUMN_LENGTH },
			},
		}),
	.metrics = LIST_OF(metric,
		{ "thread_seconds_total", T_budget, F_thread_ns,
		  "How long threads have lived, added up.", { COMM_LABEL } },
		{ "user_seconds_total", T_budget, F_user_ns, "The kernel's user time.", { COMM_LABEL } },
		{ "system_seconds_total", T_budget, F_system_ns, "The kernel's system time.", { COMM_LABEL } },
		{ "throttled_seconds_total", T_budget, F_throttled_ns,
		  "Wait time during which a CPU quota was used up.", { COMM_LABEL } },
		{ "steal_seconds_total", T_budget, F_steal_ns,
		  "On-CPU time that the hypervisor took.", { COMM_LABEL } },
		{ "reclaim_seconds_total", T_budget, F_reclaim_ns,
		  "On-CPU time spent reclaiming or compacting memory.", { COMM_LABEL } },
		{ "minor_faults_total", T_budget, F_minor_faults,
		  "Page faults that needed no I/O.", { COMM_LABEL } },
		{ "major_faults_total", T_budget, F_major_faults,
		  "Page faults that needed I/O.", { COMM_LABEL } },
		{ "wait_duration_seconds", T_wait, F_buckets, "Waits for a CPU." }),
	.comparisons = LIST_OF(comparison,
		{ T_budget, .table = 3, .title = "The budget", .named_by = F_comm,
		  .rules = { { F_oncpu_ns, RULE_OWNED }, { F_user_ns, RULE_OWNED | RULE_SAMPLED },
			     { F_system_ns, RULE_OWNED | RULE_SAMPLED },
			     { F_wait_ns, RULE_OWNED }, { F_throttled_ns, RULE_OWNED }, { F_steal_ns, RULE_BY_PROCESS },
			     { F_minor_faults, RULE_OWNED, .each_ns = 1000 },
			     { F_major_faults, RULE_OWNED, .each_ns = 100000 } } }),
};
// clang-format on

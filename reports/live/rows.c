// SPDX-License-Identifier: MIT
#include "reports/live/rows.h"

#include "records/budget.h"
#include "records/labels.h"
#include "records/machine.h"
#include "util/text.h"

/* The figures that groups, processes and threads all begin with. */
enum {
	FIGURE_ID,
	FIGURE_ONCPU,
	FIGURE_LOST,
	FIGURE_FURTHER,
};

// clang-format off
#define BUDGET_FIGURES { "ONCPU%", COLUMN_PERCENT, 6 }, { "LOST%", COLUMN_PERCENT, 5 }
#define BLOCKED_FIGURE { "BLOCKED%", COLUMN_PERCENT, 8 }
#define TURN_FIGURES \
	{ "RATE", COLUMN_RATE, 6 }, { "MEAN", COLUMN_LENGTH, 6 }, { "P99", COLUMN_LENGTH, 6 }, \
	{ "OPEN", COLUMN_COUNT, 4 }

const struct page_spec page_specs[PAGES] = {
	[PAGE_GROUPS] = { "Groups", "GROUP", FIGURE_LOST, {
		{ "PROCS", COLUMN_COUNT, 5 }, BUDGET_FIGURES, { "REQS", COLUMN_RATE, 6 },
		{ "RSS", COLUMN_BYTES, 4 }, { "IO/S", COLUMN_BYTES, 4 } } },
	[PAGE_PROCESSES] = { "Processes", "COMM", MAX_FIGURES, {
		{ "PID", COLUMN_ID, 7 }, BUDGET_FIGURES, BLOCKED_FIGURE } },
	[PAGE_THREADS] = { "Threads", "THREAD", MAX_FIGURES, {
		{ "TID", COLUMN_ID, 7 }, BUDGET_FIGURES, BLOCKED_FIGURE } },
	[PAGE_REQUESTS] = { "Requests", "ADDRESS", MAX_FIGURES, { TURN_FIGURES } },
	[PAGE_PEERS] = { "Peers", "PEER", MAX_FIGURES, { TURN_FIGURES } },
	[PAGE_STALLS] = { "Stalls", "STALL", MAX_FIGURES },
};

static const unsigned int band_items[BANDS] = {
	[BAND_RUNNING] = RUNNING_ITEMS,
	[BAND_WAITING] = ITEM_BIT(ITEM_WAIT) | ITEM_BIT(ITEM_STEAL),
	[BAND_THROTTLED] = ITEM_BIT(ITEM_THROTTLED),
	[BAND_DISK] = DISK_ITEMS,
	[BAND_MEMORY] = MEMORY_ITEMS,
	[BAND_LOCK] = ITEM_BIT(ITEM_LOCK),
	[BAND_PEER] = ITEM_BIT(ITEM_PEER),
	[BAND_OTHER] = ITEM_BIT(ITEM_IO) | ITEM_BIT(ITEM_STOPPED) | ITEM_BIT(ITEM_OTHER),
};
// clang-format on

static u64 sum_of_bands(const struct row *row, enum band first, enum band end)
{
	u64 ns = 0;

	while (first < end)
		ns += row->band_ns[first++];
	return ns;
}

u64 row_busy_ns(const struct row *row)
{
	return sum_of_bands(row, 0, BANDS);
}

u64 row_lost_ns(const struct row *row)
{
	return sum_of_bands(row, BAND_WAITING, BAND_LOCK);
}

static const char *text_or_none(const struct record *record, enum field_id field)
{
	const char *text = record_find(record, field)->text;

	return text ? text : "";
}

static u64 figure_of(const struct record *record, enum field_id field)
{
	return record_has(record, field) ? record_number(record, field) : UNKNOWN_FIGURE;
}

/* Finds or adds a row. @identity tells it from the others of its page. NULL if memory ran out. */
static struct row *row_for(struct rows *rows, enum page page, u64 identity, const char *name,
			   const struct record *record)
{
	const char *group = page == PAGE_GROUPS ? name : text_or_none(record, F_group);
	const char *comm = text_or_none(record, F_comm);
	u64 key = identity * PAGES + page;
	struct row *row =
		map_find_or_add(&rows->by_key, key, 0, &rows->all,
				sizeof(*row) + strlen(name) + strlen(group) + strlen(comm) + 3);
	char *end;

	if (!row || row->group)
		return row;
	row->key = key;
	row->page = page;
	row->proc_id = record_find(record, F_proc_id)->number;
	row->group = end = stpcpy(row->name, name) + 1;
	row->comm = end = stpcpy(end, group) + 1;
	stpcpy(end, comm);
	return row;
}

static void add_budget(struct row *row, const struct budget *budget, const struct record *record)
{
	for (enum band band = 0; band < BANDS; band++)
		row->band_ns[band] += budget_sum(budget, band_items[band]);
	row->figures[FIGURE_ONCPU] += record_find(record, F_oncpu_ns)->number;
	row->figures[FIGURE_LOST] = row_lost_ns(row);
	row->figures[FIGURE_FURTHER] = sum_of_bands(row, BAND_LOCK, BANDS);
}

/* As in the diagnosis of groups, their other sleeps are left out. */
static int add_group(struct rows *rows, const struct record *record)
{
	const char *name = record_text(record, F_name);
	struct row *row = row_for(rows, PAGE_GROUPS, map_key_of(0, name), name, record);
	struct budget budget = budget_of_group(record);
	u64 requests = record_number(record, F_requests), span_ns = record->timeframe.ns;

	if (!row)
		return -ENOMEM;
	add_budget(row, &budget, record);
	row->band_ns[BAND_OTHER] = 0;
	row->figures[FIGURE_ID] = record_number(record, F_processes);
	row->figures[FIGURE_FURTHER] = requests ? rate_of(requests, span_ns) : UNKNOWN_FIGURE;
	row->figures[FIGURE_FURTHER + 1] = record_number(record, F_rss_bytes);
	row->figures[FIGURE_FURTHER + 2] =
		record_has(record, F_read_bytes) ?
			mul_div(group_traffic(record), NS_PER_S, span_ns) :
			UNKNOWN_FIGURE;
	return 0;
}

static int add_owned(struct rows *rows, const struct record *record, const struct budget *budget)
{
	u64 proc_id = record_number(record, F_proc_id);
	struct row *row =
		row_for(rows, PAGE_PROCESSES, proc_id, record_text(record, F_comm), record);

	if (!row)
		return -ENOMEM;
	add_budget(row, budget, record);
	row->figures[FIGURE_ID] = figure_of(record, F_pid);
	if (!record_has(record, F_thread_comm))
		return 0;
	row = row_for(rows, PAGE_THREADS, proc_id << 24 ^ record_number(record, F_tid),
		      record_text(record, F_thread_comm), record);
	if (!row)
		return -ENOMEM;
	add_budget(row, budget, record);
	row->figures[FIGURE_ID] = figure_of(record, F_tid);
	return 0;
}

static struct row *endpoint_row(struct rows *rows, enum page page, const struct record *record)
{
	char address[ENDPOINT_LABEL_SIZE], name[2 * ENDPOINT_LABEL_SIZE];
	const char *comm = text_or_none(record, page == PAGE_PEERS ? F_peer_comm : F_comm);
	u64 caller = page == PAGE_PEERS ? map_key_of(0, text_or_none(record, F_comm)) : 0;

	text_format(name, sizeof(name), "%s%s%s", address_label(address, record), *comm ? " " : "",
		    comm);
	return row_for(rows, page,
		       map_key_of(map_key_of(caller + record_number(record, F_netns),
					     record_text(record, F_protocol)),
				  record_text(record, F_address)),
		       name, record);
}

static int add_turns(struct rows *rows, const struct record *record)
{
	bool served = record_is(record, T_request);
	struct row *row = endpoint_row(rows, served ? PAGE_REQUESTS : PAGE_PEERS, record);
	u64 queued_ns = record_find(record, F_queued_ns)->number;

	if (!row)
		return -ENOMEM;
	row->figures[0] = rate_of(record_number(record, F_count), record->timeframe.ns);
	row->figures[1] = figure_of(record, F_mean_ns);
	row->figures[2] = figure_of(record, F_p99_ns);
	row->figures[3] = record_number(record, F_open);
	row->band_ns[BAND_QUEUED] = queued_ns;
	row->band_ns[served ? BAND_OTHER : BAND_PEER] =
		sat_sub(record_number(record, F_total_ns), queued_ns);
	return 0;
}

/* A `request_budget` record follows its `request` record, and explains a part of its time. */
static int add_request_budget(struct rows *rows, const struct record *record)
{
	struct row *row = endpoint_row(rows, PAGE_REQUESTS, record);
	u64 throttled_ns = record_number(record, F_throttled_ns);
	const u64 parts[BAND_OTHER] = {
		[BAND_RUNNING] = record_number(record, F_oncpu_ns),
		[BAND_WAITING] = sat_sub(record_number(record, F_wait_ns), throttled_ns),
		[BAND_THROTTLED] = throttled_ns,
		[BAND_PEER] = record_number(record, F_peer_ns),
	};

	for (enum band band = 0; row && band < BAND_OTHER; band++) {
		u64 ns = min_u64(parts[band], row->band_ns[BAND_OTHER]);

		row->band_ns[band] += ns;
		row->band_ns[BAND_OTHER] -= ns;
	}
	return row ? 0 : -ENOMEM;
}

int rows_add(struct rows *rows, const struct record *record)
{
	struct budget budget = { 0 };

	if (budget_add(&budget, record))
		return add_owned(rows, record, &budget);
	if (record_is(record, T_group))
		return add_group(rows, record);
	if (record_is(record, T_request) || record_is(record, T_peer))
		return add_turns(rows, record);
	return record_is(record, T_request_budget) ? add_request_budget(rows, record) : 0;
}

int rows_add_stall(struct rows *rows, const struct record *stall, const char *line)
{
	return row_for(rows, PAGE_STALLS, map_key_of(0, line), line, stall) ? 0 : -ENOMEM;
}

void rows_clear(struct rows *rows)
{
	vec_clear(&rows->all, free);
	map_clear(&rows->by_key, NULL);
}

// SPDX-License-Identifier: MIT
#include "views/budget_table.h"

#include "util/duration.h"
#include "views/fields.h"

#define LINE_SIZE 512

struct row {
	struct value pid;
	struct value tid;
	union comm name;
	struct budget budget;
};

static int add_to_row(struct budget_table *table, const struct record *record)
{
	const struct value *tid = record_get(record, F_tid);
	struct row *row = map_find_or_add(&table->by_owner, record_number(record, F_proc_id),
					  tid->number, &table->rows, sizeof(*row));

	if (!row)
		return -ENOMEM;
	row->pid = *record_get(record, F_pid);
	row->tid = *tid;
	row->name = comm_of(record_text(record, tid->state == VALUE_SET ? F_thread_comm : F_comm));
	budget_add(&row->budget, record);
	return 0;
}

static void put_rows(const struct presenter_context *context, const struct budget_table *table)
{
	enum {
		PID,
		TID,
		NAME,
		THREAD_NS,
		BUSY_NS,
		FIRST_ITEM
	};
	struct field fields[FIRST_ITEM + ITEMS] = {
		[PID] = { F_pid },
		[TID] = { F_tid },
		[NAME] = { F_name, FIELD_TEXT },
		[THREAD_NS] = { F_thread_ns },
		[BUSY_NS] = { F_busy_ns },
	};
	struct record_type type = RECORD_TYPE(T_row, fields);
	const struct row *row;

	for (int item = 0; item < ITEMS; item++)
		fields[FIRST_ITEM + item].id = field_named(item_names[item]);
	vec_for_each(row, &table->rows) {
		struct record record = { &type };

		record.values[PID] = row->pid;
		record.values[TID] = row->tid;
		record.values[NAME] = value_text(row->name.text);
		record.values[THREAD_NS] = value_number(row->budget.thread_ns);
		record.values[BUSY_NS] = value_number(budget_busy_ns(&row->budget));
		for (int item = 0; item < ITEMS; item++)
			record.values[FIRST_ITEM + item] = value_number(row->budget.ns[item]);
		sink_put(context->sink, &record);
	}
}

/* An item is shown if it is a hundredth of the time that was not idle, however idle the rest. */
static void put_line(const struct presenter_context *context, const struct budget *budget)
{
	u64 least = max_u64(budget_busy_ns(budget) / 100, 1);
	char text[LINE_SIZE], length[DURATION_SIZE], *end = text;
	const char *separator = ":";

	if (!budget->thread_ns)
		return;
	end += sprintf(end, "Thread time %s", duration_format(length, budget->thread_ns));
	for (int item = 0; item < ITEMS; item++) {
		if (budget->ns[item] < least)
			continue;
		end += sprintf(end, "%s %s %s", separator, item_names[item],
			       duration_format(length, budget->ns[item]));
		separator = ",";
	}
	put_remark(context, "%s", text);
}

int budget_table_put(const struct presenter_context *context, const struct record *record)
{
	struct budget_table *table = context->state;

	if (record->timeframe.scope == SCOPE_INTERVAL)
		budget_add(&table->interval, record);
	else if (record_is(record, T_budget) || record_is(record, T_sleep))
		return add_to_row(table, record);
	if (record_is(record, T_interval)) {
		put_line(context, &table->interval);
		table->interval = (struct budget){ 0 };
	}
	if (record_is(record, T_end))
		put_rows(context, table);
	return 0;
}

void budget_table_release(void *state)
{
	struct budget_table *table = state;

	vec_clear(&table->rows, free);
	map_clear(&table->by_owner, NULL);
}

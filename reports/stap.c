// SPDX-License-Identifier: MIT
/*
 * The output format of the SystemTap script that procstat replaces. Other scripts parse it, so even
 * its spaces must not change.
 */
#include <limits.h>
#include <string.h>

#include "reports/phrases.h"
#include "reports/reports.h"
#include "util/text.h"

#define ROW_FORMAT "%-4s %-7s %-8s %-14s %-15s\n"
#define NUMBER_SIZE 24

enum {
	CPU,
	PID,
	ONCPU,
	HRTIMER,
	COMM
};

static const struct layout layout = {
	.type = T_cpu,
	.merge_by = { F_cpu, F_proc_id },
	.rank_by = { F_oncpu_ns },
	.grouped = true,
	.columns = {
		[CPU] = { "", F_cpu, COLUMN_ID },
		[PID] = { "", F_pid, COLUMN_ID },
		[ONCPU] = { "", F_oncpu_ns, COLUMN_TIME },
		[HRTIMER] = { "", F_hrtimer_ns, COLUMN_TIME },
		[COMM] = { "", F_comm, COLUMN_NAME },
	},
};

static const char *number(char out[NUMBER_SIZE], bool known, u64 value)
{
	snprintf(out, NUMBER_SIZE, "%llu", value);
	return known ? out : "-";
}

static u64 percent(u64 ns, u64 timeframe_ns)
{
	return mul_div(ns, 100, timeframe_ns);
}

static void draw_row(FILE *file, const struct table_cell *cells, u64 timeframe_ns)
{
	char cpu[NUMBER_SIZE], pid[NUMBER_SIZE], run[NUMBER_SIZE], timer[NUMBER_SIZE];
	char comm[ESCAPED_SIZE(COMM_SIZE)];
	u64 hrtimer_ns = cells[HRTIMER].number;
	u64 share = percent(cells[ONCPU].number - hrtimer_ns, timeframe_ns);

	fprintf(file, ROW_FORMAT, number(cpu, cells[CPU].known, cells[CPU].number),
		number(pid, cells[PID].known, cells[PID].number),
		share ? number(run, true, share) : "<1",
		number(timer, cells[HRTIMER].known,
		       hrtimer_ns > timeframe_ns / 100 ? percent(hrtimer_ns, timeframe_ns) :
							 hrtimer_ns / NS_PER_US),
		text_escape(comm, sizeof(comm), cells[COMM].text ? cells[COMM].text : "-"));
}

static void draw_table(FILE *file, struct table *table)
{
	const struct table_row *row;

	table_finish(table);
	fputs("Scheduling stats: \n", file);
	fprintf(file, ROW_FORMAT, "CPU", "PID", "run (%)", "hrtimer(ms|%)", "comm");
	vec_for_each(row, &table->rows) {
		if (row->cells[ONCPU].number)
			draw_row(file, row->cells, table->timeframe_ns);
	}
	fputc('\n', file);
	table_clear(table);
}

static void draw_caller(FILE *file, const struct record *record)
{
	char comm[ESCAPED_SIZE(COMM_SIZE)], pid[NUMBER_SIZE];

	fprintf(file, "Process \"%s\" (%s) ",
		text_escape(comm, sizeof(comm), record_text(record, F_comm)),
		number(pid, record_has(record, F_pid), record_number(record, F_pid)));
}

static int put(struct report *report, const struct record *record)
{
	struct table *table = report->state;
	char name[ESCAPED_SIZE(NAME_MAX)];

	if (record_is(record, T_start)) {
		table->setup = (struct table_setup){ &layout, .of_interval = !report->quiet };
		table_clear(table);
	} else if (record_is(record, T_spawn) && record_has(record, F_syscall)) {
		const char *call = record_text(record, F_syscall);

		draw_caller(report->file, record);
		fprintf(report->file, "called %s syscall\n",
			text_escape(name, sizeof(name), strcmp(call, "clone3") ? call : "clone"));
	} else if (record_is(record, T_exec) && record_has(record, F_matched)) {
		draw_caller(report->file, record);
		fprintf(report->file, "executed execve syscall for: %s\n",
			text_escape(name, sizeof(name), record_text(record, F_matched)));
	} else if (record_is(record, report->quiet ? T_end : T_interval)) {
		draw_table(report->file, table);
	}
	if (record_is(record, T_end))
		notice_losses(report->views, record);
	return table_add(table, record);
}

static void release(void *opaque)
{
	struct table *table = opaque;

	if (table->setup.layout)
		table_clear(table);
}

const struct report_ops stap_report = {
	.name = "stap",
	.state_size = sizeof(struct table),
	.put = put,
	.release = release,
};

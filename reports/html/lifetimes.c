// SPDX-License-Identifier: MIT
/* The page's timeline of processes: a bar for each, and the stretches in which only one ran. */
#include <math.h>

#include "reports/html/escape.h"
#include "reports/html/section.h"
#include "reports/phrases.h"

#define MAX_KEPT 100000 /* at this many, the half with the least time is dropped */
#define MAX_DRAWN 3000
#define MAX_LANES 48
#define COLUMNS 500
#define BUSY 0.1   /* a process that is runnable for less of its life only waits for others */
#define SERIAL 1.3 /* fewer runnable processes than this make a stretch serial */
#define SHORTEST_STRETCH (COLUMNS / 50)

struct bar {
	u64 start_ns;
	u64 wall_ns;
	u64 runnable_ns;
	u64 oncpu_ns;
	u64 pid;
	union comm comm;
};

struct lifetimes {
	struct vec bars;
	u64 processes;
	u64 exited;
};

static int add(void *state, const struct record *record)
{
	struct lifetimes *lifetimes = state;
	struct vec *bars = &lifetimes->bars;
	struct bar bar;

	if (!record_is(record, T_process) || !record_number(record, F_wall_ns))
		return 0;
	bar = (struct bar){
		.start_ns = record_number(record, F_start_ns),
		.wall_ns = record_number(record, F_wall_ns),
		.runnable_ns = record_number(record, F_oncpu_ns) + record_number(record, F_wait_ns),
		.oncpu_ns = record_number(record, F_oncpu_ns),
		.pid = record_number(record, F_pid),
		.comm = comm_of(record_text(record, F_comm)),
	};
	lifetimes->processes++;
	lifetimes->exited += record_has(record, F_status) || record_has(record, F_signal);
	if (bars->count == MAX_KEPT) {
		vec_sort_by(bars, struct bar, runnable_ns, vec_descending);
		while (bars->count > MAX_KEPT / 2)
			free(bars->items[--bars->count]);
	}
	return vec_push_copy(bars, &bar, sizeof(bar));
}

static double busyness(const struct bar *bar)
{
	return (double)bar->runnable_ns / (double)bar->wall_ns;
}

/* How many were runnable in each column. A process's time is taken to be even over its life. */
static void count_runnable(const struct vec *bars, double timeframe_ns, double runnable[COLUMNS])
{
	const struct bar *bar;

	vec_for_each(bar, bars) {
		double from = COLUMNS * (double)bar->start_ns / timeframe_ns;
		double to = fmin(from + COLUMNS * (double)bar->wall_ns / timeframe_ns, COLUMNS);

		for (int column = (int)fmin(from, COLUMNS); column < to; column++)
			runnable[column] +=
				busyness(bar) * (fmin(to, column + 1) - fmax(from, column));
	}
}

/* Shades each serial stretch, and returns their share of the run. */
static double draw_stretches(FILE *file, const double runnable[COLUMNS])
{
	int serial = 0;

	for (int column = 0, first = 0; column <= COLUMNS; column++) {
		if (column < COLUMNS && runnable[column] < SERIAL)
			continue;
		if (column - first >= SHORTEST_STRETCH) {
			fprintf(file, "<i style='--x:%.4f;--w:%.4f'></i>\n",
				(double)first / COLUMNS, (double)(column - first) / COLUMNS);
			serial += column - first;
		}
		first = column + 1;
	}
	return (double)serial / COLUMNS;
}

static void draw_bar(FILE *file, const struct bar *bar, double timeframe_ns, int lane)
{
	char wall[DURATION_SIZE], start[DURATION_SIZE], cpu[DURATION_SIZE];

	fprintf(file, "<span%s style='--x:%.5f;--w:%.5f;--d:%d'",
		busyness(bar) < BUSY ? " class=parent" : "", (double)bar->start_ns / timeframe_ns,
		(double)bar->wall_ns / timeframe_ns, lane);
	html_text(file, " title='", bar->comm.text, "");
	fprintf(file, "[%llu]\n%s from %s, %s on a CPU", bar->pid,
		duration_format(wall, bar->wall_ns), duration_format(start, bar->start_ns),
		duration_format(cpu, bar->oncpu_ns));
	html_text(file, "'>", bar->comm.text, "</span>\n");
}

/* Gives each of the longest bars the first lane that is free. Returns how many it drew. */
static size_t draw_bars(FILE *file, struct vec *bars, double timeframe_ns, int *lanes)
{
	struct vec longest = { bars->items, min_u64(bars->count, MAX_DRAWN) };
	u64 free_from[MAX_LANES] = { 0 };
	const struct bar *bar;
	size_t drawn = 0;

	vec_sort_by(bars, struct bar, wall_ns, vec_descending);
	vec_sort_by(&longest, struct bar, start_ns, vec_ascending);
	vec_for_each(bar, &longest) {
		int lane = 0;

		while (lane < MAX_LANES && free_from[lane] > bar->start_ns)
			lane++;
		if (lane == MAX_LANES)
			continue;
		free_from[lane] = bar->start_ns + bar->wall_ns;
		*lanes = lane < *lanes ? *lanes : lane + 1;
		draw_bar(file, bar, timeframe_ns, lane);
		drawn++;
	}
	return drawn;
}

static void draw(FILE *file, void *state, u64 started, u64 timeframe_ns)
{
	struct lifetimes *lifetimes = state;
	char length[DURATION_SIZE], whole[DURATION_SIZE];
	double runnable[COLUMNS] = { 0 }, serial;
	int lanes = 0;
	size_t drawn;

	if (lifetimes->exited < 2 || !timeframe_ns)
		return;
	count_runnable(&lifetimes->bars, (double)timeframe_ns, runnable);
	fputs("<h2>Processes over time</h2>\n<div class=lifetimes>\n", file);
	serial = draw_stretches(file, runnable);
	drawn = draw_bars(file, &lifetimes->bars, (double)timeframe_ns, &lanes);
	fprintf(file,
		"<div style='--levels:%d'></div></div>\n<p class=legend>The shaded stretches are serial: "
		"about one process or none could run. They take %s of the %s. A grey process mostly "
		"slept, as a parent does.",
		lanes, duration_format(length, (u64)(serial * (double)timeframe_ns)),
		duration_format(whole, timeframe_ns));
	if (drawn < lifetimes->processes)
		fprintf(file, " %zu of the %llu processes are drawn.", drawn, lifetimes->processes);
	fputs("</p>\n", file);
}

static void release(void *state)
{
	vec_clear(&((struct lifetimes *)state)->bars, free);
}

const struct section lifetimes_section = { sizeof(struct lifetimes), add, draw, release };

// SPDX-License-Identifier: MIT
/* The page's timeline of processes: a bar for each, and the stretches in which only one ran. */
#include "records/lifetimes.h"

#include "reports/html/chart.h"
#include "reports/html/escape.h"
#include "reports/html/section.h"
#include "reports/phrases.h"

#define MAX_DRAWN 3000
#define MAX_LANES 48
#define BUSY 0.1 /* a process that is runnable for less of its life only waits for others */

static int add(void *state, const struct record *record)
{
	return lifetimes_add(state, record);
}

/* Shades each serial stretch, and returns their length. */
static u64 draw_stretches(FILE *file, const struct lifetimes *lifetimes, u64 timeframe_ns)
{
	double columns = (double)lifetimes->columns;
	u64 serial = 0;

	for (size_t at = 0, first = 0; at <= lifetimes->columns; at++) {
		if (lifetimes->serial[at])
			continue;
		if (at > first)
			fprintf(file, "<i style='--x:%.4f;--w:%.4f'></i>\n",
				(double)first / columns, (double)(at - first) / columns);
		serial += at - first;
		first = at + 1;
	}
	return mul_div(timeframe_ns, serial, lifetimes->columns);
}

static void draw_axis(FILE *file, u64 timeframe_ns)
{
	u64 step_ns = chart_time_step(timeframe_ns);
	char label[DURATION_SIZE];

	fputs("<p class=axis>", file);
	for (u64 ns = 0; ns < timeframe_ns - timeframe_ns / 12; ns += step_ns)
		fprintf(file, "<b style='--x:%.4f'>%s</b>", (double)ns / (double)timeframe_ns,
			ns ? duration_exact(label, ns) : "0");
	fputs("</p>\n", file);
}

static void draw_bar(FILE *file, const struct lifetime *bar, double timeframe_ns, int lane)
{
	char wall[DURATION_SIZE], start[DURATION_SIZE], cpu[DURATION_SIZE];

	fprintf(file, "<span%s style='--x:%.5f;--w:%.5f;--d:%d'",
		lifetime_busyness(bar) < BUSY ? " class=parent" : "",
		(double)bar->start_ns / timeframe_ns, (double)bar->wall_ns / timeframe_ns, lane);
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
	const struct lifetime *bar;
	size_t drawn = 0;

	vec_sort_by(bars, struct lifetime, wall_ns, vec_descending);
	vec_sort_by(&longest, struct lifetime, start_ns, vec_ascending);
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
	u64 serial_ns;
	int lanes = 0;
	size_t drawn;

	if (lifetimes->ended < 2 || !timeframe_ns)
		return;
	lifetimes_finish(lifetimes, timeframe_ns);
	fputs("<h2>Processes over time</h2>\n<div class=lifetimes>\n", file);
	serial_ns = draw_stretches(file, lifetimes, timeframe_ns);
	drawn = draw_bars(file, &lifetimes->longest, (double)timeframe_ns, &lanes);
	fprintf(file, "<div style='--levels:%d'></div></div>\n", lanes);
	draw_axis(file, timeframe_ns);
	fprintf(file,
		"<p class=legend>The shaded stretches are serial: "
		"about one process or none could run. They take %s of the %s. A grey process mostly "
		"slept, as a parent does.",
		duration_format(length, serial_ns), duration_format(whole, timeframe_ns));
	if (drawn < lifetimes->processes)
		fprintf(file, " %zu of the %llu processes are drawn.", drawn, lifetimes->processes);
	fputs("</p>\n", file);
}

const struct section lifetimes_section = { sizeof(struct lifetimes), add, draw, lifetimes_clear };

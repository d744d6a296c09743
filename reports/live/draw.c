// SPDX-License-Identifier: MIT
#include "reports/live/draw.h"

#include <curses.h>
#include <math.h>

#include "reports/live/paint.h"
#include "util/text.h"

#define LEAST_NAME 16
#define USUAL_NAME 20
#define MOST_NAME 48
#define LEAST_BAR 8
#define MOST_FINDING_LINES 10
#define FOOTER_LINES 2
#define LEAST_PEAK 1.0 /* threads, for the top of a sparkline */

static int smaller(int a, int b)
{
	return a < b ? a : b;
}

static size_t index_of(const struct browser *browser)
{
	return browser->serial - browser->history->dropped;
}

static void draw_title(struct brush *brush, const struct browser *browser)
{
	const struct history *history = browser->history;
	char time[DATE_SIZE] = "", where[2 * DATE_SIZE], title[3 * PHRASE_SIZE];

	if (browser->scene)
		phrase_time(time, browser->is_live ? "%H:%M:%S" : "%Y-%m-%d %H:%M:%S",
			    browser->scene->time);
	if (browser->is_live && !browser->paused)
		snprintf(where, sizeof(where), " %s  LIVE", time);
	else
		snprintf(where, sizeof(where), " %s  %s %llu/%llu", time,
			 browser->is_live ? "PAUSED" : "REPLAY", browser->serial + 1,
			 history->dropped + history->scenes.count);
	snprintf(title, sizeof(title), "procstat: %s%s", history->run.target, history->run.host);
	paint_cell(brush, A_REVERSE, title, COLS - (int)strlen(where), false);
	paint_text(brush, A_REVERSE | A_BOLD, where);
	paint_new_line(brush);
	paint_text(brush, 0,
		   browser->scene && browser->scene->status ? browser->scene->status :
							      history->run.backend);
	paint_new_line(brush);
}

static double threads_in(const struct scene *scene, u64 ns)
{
	return percent_of(ns, scene->span_ns) / 100;
}

/* A column for each interval, with the shown one in view. */
static void draw_timeline(struct brush *brush, const struct browser *browser)
{
	const struct history *history = browser->history;
	size_t width, at = index_of(browser), first, end;
	double peak = LEAST_PEAK;

	paint_text(brush, A_BOLD, history->has_groups ? "Time lost " : "Time busy ");
	width = sat_sub((u64)COLS, (u64)brush->x);
	first = min_u64(sat_sub(at, width / 2), sat_sub(history->scenes.count, width));
	end = min_u64(first + width, history->scenes.count);
	for (size_t i = first; i < end; i++)
		peak = fmax(peak, threads_in(history_scene(history, i),
					     history_scene(history, i)->weight_ns));
	for (size_t i = first; i < end; i++) {
		const struct scene *scene = history_scene(history, i);
		unsigned int mark =
			i == at && (browser->paused || !browser->is_live) ? A_REVERSE : 0;

		if (scene->stalls.count)
			paint_text(brush, mark | A_BOLD, "!");
		else
			paint_level(brush, mark, threads_in(scene, scene->weight_ns), peak);
	}
	paint_new_line(brush);
}

/* With @in_full, each has its command too. */
static void draw_findings(struct brush *brush, const struct scene *scene, int end_y, bool in_full)
{
	const struct vec *texts = &scene->findings;
	const struct row *stall;
	char number[24];

	vec_for_each(stall, &scene->stalls)
		if (brush->y < end_y && (in_full || !stall_at))
			paint_paragraph(brush, A_BOLD, stall->name, 0, in_full ? 2 : 1);
	if (!texts->count && brush->y < end_y)
		paint_paragraph(brush, 0,
				scene->stalls.count ? "No other cause of slowness stands out." :
						      "No cause of slowness stands out.",
				0, 1);
	for (size_t i = 0; i + 1 < texts->count && brush->y < end_y; i += 2) {
		int left = (int)(texts->count - i) / 2, room = end_y - brush->y;
		const char *next = texts->items[i + 1];

		snprintf(number, sizeof(number), "%zu.", i / 2 + 1);
		paint_text(brush, A_BOLD, number);
		paint_paragraph(brush, 0, texts->items[i], 3,
				in_full ? room : (room + left - 1) / left);
		if (!in_full || !*next)
			continue;
		paint_text(brush, A_BOLD, "   Next:");
		paint_paragraph(brush, 0, next, brush->x + 1, end_y - brush->y);
	}
}

static void draw_tabs(struct brush *brush, const struct browser *browser)
{
	char tab[32];

	for (size_t i = 0; i < browser->depth; i++) {
		const char *name = browser->scopes[i].name;

		paint_cell(brush, A_BOLD, name,
			   smaller((int)strlen(name), (COLS - 44) / (int)browser->depth), false);
		paint_text(brush, 0, " > ");
	}
	for (enum page page = 0; page < PAGES; page++) {
		if (!browser_has_page(browser, page))
			continue;
		snprintf(tab, sizeof(tab), page == browser->page ? "[%s]" : "%s",
			 page_specs[page].title);
		paint_text(brush, page == browser->page ? A_BOLD : 0, tab);
		paint_text(brush, 0, " ");
	}
	paint_new_line(brush);
}

struct widths {
	int name;
	int bar;
	int history;
};

/* What is left after the figures goes to the name first, and then to the bar and the history. */
static struct widths fit_columns(const struct browser *browser)
{
	const struct page_spec *spec = &page_specs[browser->page];
	int spare = COLS, wanted = USUAL_NAME;
	struct widths widths = { 0 };
	const struct row *row;

	if (browser->page == PAGE_STALLS)
		return (struct widths){ COLS };
	for (size_t i = 0; i < MAX_FIGURES && spec->figures[i].heading; i++)
		spare -= spec->figures[i].width + 1;
	vec_for_each(row, &browser->rows)
		if ((int)strlen(row->name) > wanted)
			wanted = smaller((int)strlen(row->name), MOST_NAME);
	widths.name = smaller(wanted, spare / 2 < LEAST_NAME ? LEAST_NAME : spare / 2);
	spare -= widths.name + 1;
	widths.history = spare > 2 * LEAST_BAR ? spare * 2 / 5 : 0;
	widths.bar = spare - widths.history - !!widths.history;
	return widths;
}

static void draw_headings(struct brush *brush, const struct browser *browser, struct widths widths)
{
	const struct page_spec *spec = &page_specs[browser->page];
	size_t order = browser_order(browser);

	paint_cell(brush, order == SORT_BY_NAME ? A_REVERSE : A_UNDERLINE, spec->name_heading,
		   widths.name, false);
	for (size_t i = 0; i < MAX_FIGURES && spec->figures[i].heading; i++) {
		brush->x++;
		paint_cell(brush, order == i ? A_REVERSE : A_UNDERLINE, spec->figures[i].heading,
			   spec->figures[i].width, true);
	}
	brush->x++;
	if (widths.bar >= (int)strlen("BUDGET"))
		paint_cell(brush, order == SORT_BY_BAR ? A_REVERSE : A_UNDERLINE, "BUDGET",
			   widths.bar, false);
	brush->x++;
	if (widths.history >= (int)strlen("BUSY"))
		paint_cell(brush, A_UNDERLINE, widths.history < 7 ? "BUSY" : "HISTORY",
			   widths.history, false);
	paint_new_line(brush);
}

static double busy_before(const struct browser *browser, const struct row *row, size_t ago)
{
	const struct scene *scene =
		ago <= index_of(browser) ?
			history_scene(browser->history, index_of(browser) - ago) :
			NULL;
	const struct row *then = scene ? map_get(&scene->rows.by_key, row->key, 0) : NULL;

	return then ? threads_in(scene, row_busy_ns(then)) : 0;
}

static void draw_history(struct brush *brush, const struct browser *browser, const struct row *row,
			 size_t width)
{
	double peak = LEAST_PEAK;

	for (size_t ago = 0; ago < width; ago++)
		peak = fmax(peak, busy_before(browser, row, ago));
	for (size_t ago = width; ago--;)
		paint_level(brush, 0, busy_before(browser, row, ago), peak);
}

static void draw_row(struct brush *brush, const struct browser *browser, const struct row *row,
		     struct widths widths, u64 whole_ns)
{
	const struct page_spec *spec = &page_specs[browser->page];
	unsigned int mark = row == browser->rows.items[browser->cursor] ? A_REVERSE : 0;
	char figure[DURATION_SIZE];

	paint_cell(brush, mark, row->name, widths.name, false);
	for (size_t i = 0; i < MAX_FIGURES && spec->figures[i].heading; i++)
		paint_cell(brush, mark,
			   row->figures[i] == UNKNOWN_FIGURE ?
				   "-" :
				   phrase_figure(figure, spec->figures[i].style, row->figures[i],
						 browser->scene->span_ns),
			   spec->figures[i].width + 1, true);
	brush->x++;
	paint_bar(brush, row->band_ns, whole_ns, widths.bar);
	brush->x++;
	draw_history(brush, browser, row, (size_t)widths.history);
	paint_new_line(brush);
}

/* A full bar is the time of one thread, or that of the busiest row if it is more. */
static void draw_table(struct brush *brush, struct browser *browser)
{
	struct widths widths = fit_columns(browser);
	u64 whole_ns = browser->scene->span_ns;
	const struct row *row;
	size_t first;

	draw_headings(brush, browser, widths);
	browser->page_rows = max_u64(sat_sub((u64)LINES, (u64)brush->y + FOOTER_LINES), 1);
	first = browser->cursor - browser->cursor % browser->page_rows;
	vec_for_each(row, &browser->rows)
		whole_ns = max_u64(whole_ns, row_busy_ns(row));
	for (size_t at = first; at < min_u64(first + browser->page_rows, browser->rows.count); at++)
		draw_row(brush, browser, browser->rows.items[at], widths, whole_ns);
	if (!browser->rows.count)
		paint_text(brush, 0,
			   browser->page == PAGE_THREADS && !browser->is_live ?
				   "(none; a saved run has threads if it had --threads or --live)" :
				   "(none)");
}

static void draw_footer(struct brush *brush, const struct browser *browser)
{
	char position[64];

	*brush = (struct brush){ brush->style, LINES - FOOTER_LINES };
	paint_legend(brush, false);
	paint_new_line(brush);
	if (browser->typing || *browser->filter) {
		paint_text(brush, A_BOLD, "Filter: ");
		paint_text(brush, 0, browser->filter);
		paint_text(brush, 0, browser->typing ? "_" : "  (Esc clears it)");
	} else {
		paint_text(
			brush, browser->message ? A_BOLD : 0,
			browser->message ?
				browser->message :
				"? keys  Enter go in  Tab page  s sort  / filter  Space pause  q quit");
	}
	snprintf(position, sizeof(position), "%zu/%zu", browser->cursor + !!browser->rows.count,
		 browser->rows.count);
	if (brush->x + 1 + (int)strlen(position) < COLS)
		paint_cell(brush, 0, position, COLS - 1 - brush->x, true);
}

static void draw_help(struct brush *brush)
{
	for (const struct key_help *help = key_helps; help->keys; help++) {
		paint_cell(brush, A_BOLD, help->keys, 12, false);
		paint_text(brush, 0, help->meaning);
		paint_new_line(brush);
	}
	paint_new_line(brush);
	paint_paragraph(
		brush, 0,
		"100% is the time of one thread. LOST% is w, t, d and m; BLOCKED% is l, p and o.",
		0, 2);
	paint_legend(brush, true);
}

void draw_screen(struct browser *browser, struct terminal_style style)
{
	struct brush brush = { style };
	int end_y;

	erase();
	draw_title(&brush, browser);
	if (browser->overlay == OVERLAY_HELP) {
		draw_help(&brush);
	} else if (!browser->scene) {
		paint_text(&brush, 0, "Measuring the first interval...");
	} else if (browser->overlay == OVERLAY_FINDINGS) {
		draw_findings(&brush, browser->scene, LINES - 1, true);
	} else {
		draw_timeline(&brush, browser);
		end_y = brush.y + smaller(LINES / 4, MOST_FINDING_LINES);
		draw_findings(&brush, browser->scene, end_y, false);
		brush.y = end_y;
		draw_tabs(&brush, browser);
		draw_table(&brush, browser);
		draw_footer(&brush, browser);
	}
	if (browser->overlay)
		paint_text(&(struct brush){ style, LINES - 1 }, A_BOLD,
			   "q quits, and any other key goes back");
}

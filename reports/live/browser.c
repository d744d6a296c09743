// SPDX-License-Identifier: MIT
#include "reports/live/browser.h"

#include <curses.h>
#include <limits.h>

#include "util/text.h"

#define ESCAPE 27
#define DELETE 127
#define LONG_STEP 10

const struct key_help key_helps[] = {
	{ "Up Down", "choose a row (also k and j, Page Up and Page Down)" },
	{ "Enter", "go into the group or the process, or to the stall's time" },
	{ "Esc", "clear the filter, or go back out (also Backspace)" },
	{ "Tab", "next page (also Shift-Tab, and 1 to 6)" },
	{ "s", "sort by the next column" },
	{ "/", "filter the rows by name" },
	{ "Space", "pause, or go on (also p); measuring never pauses" },
	{ "Left Right", "step back and forth through time (< and > take ten steps)" },
	{ "Home End", "the oldest interval, and the latest" },
	{ "n N", "the next stall, and the one before" },
	{ "f", "the findings in full, with the command to run next" },
	{ "Ctrl-Z", "suspend" },
	{ "q", "quit" },
	{ 0 },
};

bool browser_has_page(const struct browser *browser, enum page page)
{
	if (browser->depth)
		return page > browser->scopes[browser->depth - 1].page;
	return page != PAGE_GROUPS || browser->history->has_groups;
}

size_t browser_order(const struct browser *browser)
{
	const struct page_spec *spec = &page_specs[browser->page];
	size_t order = spec->ranked_by;

	if (browser->page == PAGE_STALLS)
		return SORT_BY_BAR;
	for (size_t steps = browser->sort_steps[browser->page]; steps;) {
		order = (order + 1) % (SORT_BY_NAME + 1);
		steps -= order >= MAX_FIGURES || spec->figures[order].heading;
	}
	return order;
}

static u64 rank_of(const struct row *row, size_t order)
{
	if (order >= MAX_FIGURES)
		return order == SORT_BY_BAR ? row_busy_ns(row) : 0;
	return row->figures[order] + 1; /* which puts UNKNOWN_FIGURE last */
}

static int compare_rows(const void *first, const void *second, void *context)
{
	const struct row *a = *(struct row *const *)first, *b = *(struct row *const *)second;
	size_t order = *(size_t *)context;
	u64 x = rank_of(a, order), y = rank_of(b, order);

	if (x == y && order != SORT_BY_NAME) {
		x = row_busy_ns(a);
		y = row_busy_ns(b);
	}
	if (x != y)
		return x < y ? 1 : -1;
	return strcmp(a->name, b->name) ? strcmp(a->name, b->name) : a->key < b->key ? -1 : 1;
}

/* Requests and calls are counted by a process's name, so that is all that ties them to one. */
static bool is_in_scope(const struct browser *browser, const struct row *row,
			const struct map *comms)
{
	const struct scope *scope = browser->depth ? &browser->scopes[browser->depth - 1] : NULL;

	if (!scope)
		return true;
	if (scope->page == PAGE_GROUPS)
		return *row->group ? !strcmp(row->group, scope->name) :
				     map_get(comms, map_key_of(0, row->comm), 0) != NULL;
	if (row->proc_id)
		return row->proc_id == scope->proc_id;
	return !strcmp(row->comm, scope->name) &&
	       (!*row->group || browser->depth < 2 || !strcmp(row->group, browser->scopes[0].name));
}

static int add_rows(struct browser *browser, const struct vec *rows)
{
	struct map comms = { 0 };
	struct row *row;
	int result = 0;

	vec_for_each(row, rows)
		if (!result && browser->depth && row->page == PAGE_PROCESSES &&
		    !strcmp(row->group, browser->scopes[0].name))
			result = map_put(&comms, map_key_of(0, row->comm), 0, row);
	vec_for_each(row, rows)
		if (!result && row->page == browser->page && is_in_scope(browser, row, &comms) &&
		    strcasestr(row->name, browser->filter))
			result = vec_push(&browser->rows, row);
	map_clear(&comms, NULL);
	return result;
}

static u64 last_serial(const struct history *history)
{
	return sat_sub(history->dropped + history->scenes.count, 1);
}

int browser_update(struct browser *browser)
{
	const struct history *history = browser->history;
	size_t order;
	const struct scene *scene;
	const struct row *row;
	int result = 0;

	if (!browser_has_page(browser, browser->page))
		browser->page = PAGE_PROCESSES;
	if (browser->is_live && !browser->paused)
		browser->serial = last_serial(history);
	browser->serial = min_u64(max_u64(browser->serial, history->dropped), last_serial(history));
	browser->rows.count = browser->cursor = 0;
	if (!history->scenes.count)
		return 0;
	browser->scene = history_scene(history, browser->serial - history->dropped);
	order = browser_order(browser);
	if (browser->page == PAGE_STALLS) {
		vec_for_each(scene, &history->scenes)
			result = result ? result : add_rows(browser, &scene->stalls);
	} else {
		result = add_rows(browser, &browser->scene->rows.all);
		vec_sort(&browser->rows, compare_rows, &order);
	}
	vec_for_each(row, &browser->rows)
		if (row->key == browser->chosen)
			browser->cursor = row_at;
	return result;
}

static void move_cursor(struct browser *browser, s64 by)
{
	s64 last = (s64)browser->rows.count - 1, to = (s64)browser->cursor + by;

	to = to > last ? last : to;
	browser->chosen = to < 0 ? 0 : ((const struct row *)browser->rows.items[to])->key;
}

static void go_to_scene(struct browser *browser, u64 serial)
{
	browser->paused = serial <= last_serial(browser->history);
	browser->serial = serial;
}

static void go_to_page(struct browser *browser, enum page page)
{
	if (!browser_has_page(browser, page))
		return;
	browser->page = page;
	browser->chosen = 0;
	*browser->filter = '\0';
}

static void turn_page(struct browser *browser, unsigned int by)
{
	enum page page = browser->page;

	do
		page = (page + by) % PAGES;
	while (!browser_has_page(browser, page));
	go_to_page(browser, page);
}

/* Finds the nearest scene in a @direction that has the stall @key, or with 0 any stall. */
static bool find_stall(struct browser *browser, s64 from, int direction, u64 key)
{
	const struct history *history = browser->history;

	for (s64 at = from; at >= 0 && at < (s64)history->scenes.count; at += direction) {
		const struct scene *scene = history_scene(history, (size_t)at);

		if (key ? !map_get(&scene->rows.by_key, key, 0) : !scene->stalls.count)
			continue;
		go_to_scene(browser, history->dropped + (u64)at);
		return true;
	}
	return false;
}

static void step_to_stall(struct browser *browser, int direction)
{
	if (!find_stall(browser, (s64)(browser->serial - browser->history->dropped) + direction,
			direction, 0))
		browser->message = direction > 0 ? "No later stall" : "No earlier stall";
}

static void go_in(struct browser *browser)
{
	const struct row *row = browser->rows.count ? browser->rows.items[browser->cursor] : NULL;
	struct scope *scope;

	if (row && row->page == PAGE_STALLS && find_stall(browser, 0, 1, row->key))
		turn_page(browser, 1);
	if (!row || row->page > PAGE_PROCESSES)
		return;
	scope = &browser->scopes[browser->depth++];
	*scope = (struct scope){ row->page, row->key, row->proc_id };
	text_format(scope->name, sizeof(scope->name), "%s", row->name);
	go_to_page(browser, row->page + 1);
}

static void go_out(struct browser *browser)
{
	if (*browser->filter) {
		*browser->filter = '\0';
	} else if (browser->depth) {
		browser->page = browser->scopes[--browser->depth].page;
		browser->chosen = browser->scopes[browser->depth].key;
	}
}

static bool is_enter(int key)
{
	return key == '\n' || key == '\r' || key == KEY_ENTER;
}

static bool is_backspace(int key)
{
	return key == KEY_BACKSPACE || key == DELETE || key == '\b';
}

static void type(struct browser *browser, int key)
{
	char *filter = browser->filter;
	size_t length = strlen(filter);

	browser->typing = !is_enter(key) && key != ESCAPE;
	if (key == ESCAPE)
		*filter = '\0';
	else if (is_backspace(key) && length)
		filter[text_character_start(filter, filter + length - 1) - filter] = '\0';
	else if (key >= ' ' && key <= UCHAR_MAX && key != DELETE && length + 1 < FILTER_SIZE)
		memcpy(filter + length, (char[]){ (char)key, '\0' }, 2);
}

static void press_for_time(struct browser *browser, int key)
{
	u64 step = key == '<' || key == '>' ? LONG_STEP : 1;

	if (key == ' ' || key == 'p')
		browser->paused = !browser->paused;
	else if (key == KEY_LEFT || key == '<')
		go_to_scene(browser, sat_sub(browser->serial, step));
	else if (key == KEY_RIGHT || key == '>')
		go_to_scene(browser, browser->serial + step);
	else if (key == KEY_HOME || key == KEY_END)
		go_to_scene(browser, key == KEY_HOME ? 0 : UINT64_MAX);
	else if (key == 'n' || key == 'N')
		step_to_stall(browser, key == 'n' ? 1 : -1);
}

static void press_for_rows(struct browser *browser, int key)
{
	if (key == KEY_UP || key == 'k')
		move_cursor(browser, -1);
	else if (key == KEY_DOWN || key == 'j')
		move_cursor(browser, 1);
	else if (key == KEY_PPAGE || key == KEY_NPAGE)
		move_cursor(browser, (key == KEY_PPAGE ? -1 : 1) * (s64)browser->page_rows);
	else if (is_enter(key))
		go_in(browser);
	else if (key == ESCAPE || is_backspace(key))
		go_out(browser);
	else if (key == '\t' || key == KEY_BTAB)
		turn_page(browser, key == '\t' ? 1 : PAGES - 1);
	else if (key >= '1' && key < '1' + PAGES)
		go_to_page(browser, (enum page)(key - '1'));
	else if (key == 's')
		browser->sort_steps[browser->page]++;
	else if (key == '/')
		browser->typing = true;
}

bool browser_press(struct browser *browser, int key)
{
	browser->message = NULL;
	if (browser->typing) {
		type(browser, key);
	} else if (key == 'q') {
		return false;
	} else if (browser->overlay) {
		browser->overlay = OVERLAY_NONE;
	} else if (key == '?' || key == 'f') {
		browser->overlay = key == '?' ? OVERLAY_HELP : OVERLAY_FINDINGS;
	} else {
		press_for_time(browser, key);
		press_for_rows(browser, key);
	}
	return true;
}

void browser_clear(struct browser *browser)
{
	vec_clear(&browser->rows, NULL);
}

// SPDX-License-Identifier: MIT
/*
 * The report of --live. In a run the screen has a thread of its own, so that a slow terminal does
 * not hold up the measuring. A replay is read whole, and then browsed.
 */
#include <curses.h>
#include <signal.h>
#include <unistd.h>

#include "reports/live/draw.h"
#include "reports/live/paint.h"
#include "reports/reports.h"
#include "util/thread.h"

struct live {
	pthread_mutex_t lock; /* on `history` and `closing` */
	struct history history;
	bool closing;
	struct browser browser;
	struct terminal_style style;
	pthread_t thread;
	bool has_thread;
};

/* Acts on @key and draws. Returns false if the screen is to close. */
static bool respond(struct live *live, int key)
{
	struct browser *browser = &live->browser;
	bool goes_on = !live->closing && key != KEY_HANGUP && !browser_update(browser);

	if (goes_on && key != ERR && key != KEY_RESIZE)
		goes_on = browser_press(browser, key) && !browser_update(browser);
	if (goes_on)
		draw_screen(browser, live->style);
	return goes_on;
}

static void *browse(void *context)
{
	struct live *live = context;

	for (int key = ERR;; key = terminal_await()) {
		bool goes_on, closing;

		pthread_mutex_lock(&live->lock);
		goes_on = respond(live, key);
		closing = live->closing;
		pthread_mutex_unlock(&live->lock);
		if (goes_on)
			continue;
		if (live->browser.is_live && !closing)
			kill(getpid(), SIGINT); /* the run ends as it does on Ctrl-C */
		return NULL;
	}
}

static int open_screen(struct live *live, bool is_live)
{
	if (terminal_enter(&live->style))
		return -ENOMEM;
	paint_prepare(live->style);
	live->browser = (struct browser){ &live->history, is_live };
	if (!is_live)
		browse(live);
	live->has_thread = is_live && !thread_start(&live->thread, browse, live);
	return is_live && !live->has_thread ? -ENOMEM : 0;
}

static void close_screen(struct live *live)
{
	if (live->has_thread) {
		pthread_mutex_lock(&live->lock);
		live->closing = true;
		pthread_mutex_unlock(&live->lock);
		terminal_wake();
		pthread_join(live->thread, NULL);
		live->has_thread = false;
	}
	terminal_release();
}

static int put(struct report *report, const struct record *record)
{
	struct live *live = report->state;
	int result;

	if (record_is(record, T_start))
		pthread_mutex_init(&live->lock, NULL);
	pthread_mutex_lock(&live->lock);
	result = history_add(&live->history, report, record);
	pthread_mutex_unlock(&live->lock);
	if (!result && record_is(record, report->replayed ? T_end : T_start))
		result = open_screen(live, !report->replayed);
	if (record_is(record, T_interval) && live->has_thread)
		terminal_wake();
	if (result || record_is(record, T_end))
		close_screen(live);
	return result;
}

static void release(void *state)
{
	struct live *live = state;

	close_screen(live);
	browser_clear(&live->browser);
	history_clear(&live->history);
}

const struct report_ops live_report = {
	.name = "live",
	.state_size = sizeof(struct live),
	.put = put,
	.release = release,
};

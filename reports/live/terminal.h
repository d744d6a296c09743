/* SPDX-License-Identifier: MIT */
/*
 * Takes over the terminal, and gives it back. Meanwhile standard output and error lead to a relay,
 * which shows them afterwards, so that neither a notice nor a command that procstat runs can write
 * over the screen. A process has one terminal, so these functions keep their state.
 */
#pragma once

#include "util/error.h"

#define KEY_HANGUP (-2) /* the terminal has gone */

struct terminal_style {
	bool utf8;
	bool colour;
};

/* Call this before a command is forked. Returns 0 or a negative errno. */
int terminal_claim(struct error *error);

/* Starts ncurses. Returns 0 or -ENOMEM. */
int terminal_enter(struct terminal_style *style);

/*
 * Sends what has been drawn, and waits. Returns a key, KEY_HANGUP, or ERR if the screen is only to
 * be drawn again: after terminal_wake(), a change of size or a suspension.
 */
int terminal_await(void);

/* Any thread may call this. */
void terminal_wake(void);

/* Undoes whatever of the first two has been done. */
void terminal_release(void);

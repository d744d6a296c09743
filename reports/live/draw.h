/* SPDX-License-Identifier: MIT */
/* Lays out the screen. */
#pragma once

#include "reports/live/browser.h"
#include "reports/live/terminal.h"

/* Draws on ncurses's copy of the screen, and sets the browser's `page_rows`. */
void draw_screen(struct browser *browser, struct terminal_style style);

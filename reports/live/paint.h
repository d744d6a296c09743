/* SPDX-License-Identifier: MIT */
/* Puts text, bars and sparklines on ncurses's screen, in the characters that the terminal has. */
#pragma once

#include "reports/live/rows.h"
#include "reports/live/terminal.h"

/* Where the next thing is painted. Nothing is painted past the screen's edges. */
struct brush {
	struct terminal_style style;
	int y;
	int x;
};

/* Call this once, after terminal_enter(). */
void paint_prepare(struct terminal_style style);

static inline void paint_new_line(struct brush *brush)
{
	brush->y++;
	brush->x = 0;
}

/* In these three, text is escaped, so it may be a target's. @attributes are those of ncurses. */
void paint_text(struct brush *brush, unsigned int attributes, const char *text);

/* Fills @width columns, and shortens the text in its middle if it is wider. */
void paint_cell(struct brush *brush, unsigned int attributes, const char *text, int width,
		bool right);

/* Wraps @text into at most @most_lines, each after @indent columns, and ends the last. */
void paint_paragraph(struct brush *brush, unsigned int attributes, const char *text, int indent,
		     int most_lines);

/* A bar of @width columns, which @whole_ns would fill. */
void paint_bar(struct brush *brush, const u64 band_ns[BANDS], u64 whole_ns, int width);

/* The letter and the name of each band. */
void paint_legend(struct brush *brush, bool in_full);

/* One column of a sparkline, as high as @part is of @whole. */
void paint_level(struct brush *brush, unsigned int attributes, double part, double whole);

/* SPDX-License-Identifier: MIT */
/* Draws tables and histograms as text, 80 columns wide. */
#pragma once

#include "records/table_set.h"
#include "records/report.h"

/* The escape sequences that begin and end bold text. They are empty if the report has no colour. */
#define text_bold(report) ((report)->colour ? "\033[1m" : "")
#define text_plain(report) ((report)->colour ? "\033[0m" : "")

enum text_part {
	TEXT_INTERVAL,
	TEXT_SUMMARY,
	TEXT_CONCLUSION, /* the tables that end the summary */
};

/*
 * Draws and empties the tables of one @part: for each its title, as many of its columns as fit, and
 * the histograms of its rows. Returns whether it drew any.
 */
bool text_draw_tables(const struct report *report, const struct table_set *set,
		      enum text_part part);

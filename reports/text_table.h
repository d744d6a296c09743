/* SPDX-License-Identifier: MIT */
/* Draws tables and histograms as text, 80 columns wide. */
#pragma once

#include "records/table_set.h"
#include "records/report.h"

/* The escape sequences that begin and end bold text. They are empty if the report has no colour. */
#define text_bold(report) ((report)->colour ? "\033[1m" : "")
#define text_plain(report) ((report)->colour ? "\033[0m" : "")

/*
 * Draws and empties the summary's tables, or else the interval's: for each its title, as many of
 * its columns as fit, and the histograms of its rows. Returns whether any had rows.
 */
bool text_draw_tables(const struct report *report, const struct table_set *set, bool summary);

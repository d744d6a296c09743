/* SPDX-License-Identifier: MIT */
/* Draws tables and histograms as text, 80 columns wide. */
#pragma once

#include "records/report.h"

#define PAGE_WIDTH 80

/* The escape sequences that begin and end bold text. They are empty if the report has no colour. */
#define text_bold(report) ((report)->colour ? "\033[1m" : "")
#define text_plain(report) ((report)->colour ? "\033[0m" : "")

/* Draws @table and the histograms that its rows have kept. Call table_finish() first. */
void text_table_draw(const struct report *report, const struct table *table);

/* Drops optional columns from a finished table until it fits the page. */
void text_table_narrow(struct table *table);

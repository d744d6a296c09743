/* SPDX-License-Identifier: MIT */
/* Draws tables and histograms as text, 80 columns wide. */
#pragma once

#include "records/report.h"

/* The escape sequences that begin and end bold text. They are empty if the report has no colour. */
#define text_bold(report) ((report)->colour ? "\033[1m" : "")
#define text_plain(report) ((report)->colour ? "\033[0m" : "")

/* Draws @table's title, as many of its columns as fit the page, and the histograms of its rows. */
void text_table_finish_and_draw(const struct report *report, struct table *table);

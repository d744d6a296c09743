/* SPDX-License-Identifier: MIT */
/* Draws the tables and histograms of the HTML page. */
#pragma once

#include "records/report.h"

/* Draws @table and the histograms that its rows have kept. Call table_finish() first. */
void html_table(FILE *file, const struct table *table);

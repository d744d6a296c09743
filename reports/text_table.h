/* SPDX-License-Identifier: MIT */
/* Drawing a table in 80 columns of text. */
#ifndef REPORTS_TEXT_TABLE_H
#define REPORTS_TEXT_TABLE_H

#include "records/report.h"

#define PAGE_WIDTH 80

/* These are empty unless the report has colour. */
const char *text_bold(const struct report *report);
const char *text_plain(const struct report *report);

/* Draws a finished table. */
void text_table_draw(const struct report *report, const struct table *table);

#endif

/* SPDX-License-Identifier: MIT */
/* The output formats. Each is a struct report_ops, defined in a file of this directory. */
#pragma once

#include "records/report.h"

extern const struct report_ops text_report;
extern const struct report_ops json_report;
extern const struct report_ops stap_report;
extern const struct report_ops folded_report;
extern const struct report_ops pprof_report;
extern const struct report_ops csv_report;
extern const struct report_ops prom_report;
extern const struct report_ops html_report;

/* For --compare, in place of the text and HTML reports. */
extern const struct report_ops comparison_text_report;
extern const struct report_ops comparison_html_report;

/* Only the text report's first line, for standard error when the output has another format. */
extern const struct report_ops banner_report;

/*
 * Returns @value as JSON text, which the caller frees, or NULL if memory ran out. CSV uses this for
 * all cells but text.
 */
char *json_of_value(enum field_kind kind, const struct value *value);

/* The screen of --live. It has no file: see reports/live/terminal.h. */
extern const struct report_ops live_report;

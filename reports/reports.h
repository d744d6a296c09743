/* SPDX-License-Identifier: MIT */
#ifndef REPORTS_REPORTS_H
#define REPORTS_REPORTS_H

#include "records/report.h"

extern const struct report_ops text_report;
extern const struct report_ops json_report;
extern const struct report_ops stap_report;
extern const struct report_ops folded_report;
extern const struct report_ops csv_report;
extern const struct report_ops prom_report;
extern const struct report_ops html_report;

/* The text report's first line and nothing more, for standard error beside the other forms. */
extern const struct report_ops banner_report;

#endif

/* SPDX-License-Identifier: MIT */
/* Drawing distributions as bars. */
#ifndef REPORTS_TEXT_HISTOGRAM_H
#define REPORTS_TEXT_HISTOGRAM_H

#include "records/report.h"

/* Draws the histograms that the rows of a finished table have kept, if any. */
void text_histograms_draw(const struct report *report, const struct table *table);

#endif

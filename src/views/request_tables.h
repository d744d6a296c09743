/* SPDX-License-Identifier: MIT */
/* Shows requests and calls: a line for each interval, and the summary's tables and notes. */
#pragma once

#include "records/view.h"

/* A presenter's function. Its state is a struct aggregator. */
int present_requests(const struct presenter_context *context, const struct record *record);

extern const struct layout request_layouts[];

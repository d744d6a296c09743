/* SPDX-License-Identifier: MIT */
/* Decides which of the rules' findings are heavy enough to report, and in which order. */
#pragma once

#include "diagnosis/rules.h"

#define MAX_FINDINGS 3

/* Whether @ns is a large enough part of both the busy time and the timeframe to be reported. */
bool is_delay(u64 ns, u64 busy_ns, u64 timeframe_ns);

/* Fills @findings from finished evidence, in order, and returns how many there are. */
size_t rank_findings(const struct evidence *evidence, struct finding findings[MAX_FINDINGS]);

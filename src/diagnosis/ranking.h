/* SPDX-License-Identifier: MIT */
/* Decides which of the rules' findings are heavy enough to report, and in which order. */
#pragma once

#include "diagnosis/rules.h"

#define MAX_FINDINGS 3

/* Fills @findings from finished evidence, in order, and returns how many there are. */
size_t rank_findings(const struct evidence *evidence, struct finding findings[MAX_FINDINGS]);

/* SPDX-License-Identifier: MIT */
/* The rules that name the causes of a slow run. docs/budget.md states them for users. */
#pragma once

#include "views/evidence.h"

#define MAX_FINDINGS 3
#define FINDING_SIZE 1024

struct finding {
	const char *cause;
	u64 ns;
	char text[FINDING_SIZE];
	const char *options; /* those of procstat that show more, best first; spaces divide them */
	const char *command; /* else another program's command that shows more, or NULL */
};

/* Fills @findings, weightiest first, and returns how many there are. */
size_t find_causes(const struct evidence *evidence, struct finding findings[MAX_FINDINGS]);

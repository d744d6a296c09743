/* SPDX-License-Identifier: MIT */
/* The rules that name the causes of a slow run. docs/budget.md states them for users. */
#pragma once

#include "diagnosis/evidence.h"

#define MAX_FINDINGS 3
#define FINDING_SIZE 1024

struct finding {
	const char *cause;
	u64 ns;
	char text[FINDING_SIZE];
	const char *options; /* those of procstat that show more, best first; spaces divide them */
	const char *command; /* else another program's command that shows more, or NULL */
	bool keeps_slow;     /* the next command needs the run's --slow too */
};

/* Fills @findings, weightiest first, and returns how many there are. */
size_t find_causes(const struct evidence *evidence, struct finding findings[MAX_FINDINGS]);

/* Adds a finding that was asked for, in place of the lightest if need be. Returns the new count. */
size_t insist_on_finding(struct finding findings[MAX_FINDINGS], size_t count,
			 const struct finding *finding);

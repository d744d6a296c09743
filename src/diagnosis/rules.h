/* SPDX-License-Identifier: MIT */
/* The rules that weigh the causes of slowness. docs/findings.md states them for users. */
#pragma once

#include "diagnosis/finding.h"

const char *rule_name(enum rule rule);

struct finding apply_rule(enum rule rule, const struct evidence *evidence);

struct owner finding_owner(const struct finding *finding, const struct evidence *evidence);

/* The process that has a thread which was on a CPU for nearly all of the run, or NULL. */
const struct member *saturated_member(const struct evidence *evidence);

/* The member of a set of clues that stands out enough for a finding to name it. */
struct suspect {
	const char *name; /* NULL if none does */
	double percent;
	bool is_nearly_all;
};

struct suspect find_suspect(const struct evidence *evidence, const struct finding *finding,
			    enum budget_item item, enum clue_kind kind);

/* Where in the kernel most of a finding's sleep was. */
struct kernel_place {
	const char
		*function; /* the one with the most, or NULL if the finding is of no such sleep */
	enum kernel_wait wait; /* known only if it has at least half of the sleep */
	double percent; /* of the sleep: that of the wait if it is known, or of the function */
};

struct kernel_place main_kernel_wait(const struct evidence *evidence,
				     const struct finding *finding);

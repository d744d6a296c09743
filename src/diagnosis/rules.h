/* SPDX-License-Identifier: MIT */
/* The rules that weigh the causes of slowness. docs/budget.md states them for users. */
#pragma once

#include "diagnosis/finding.h"

struct finding apply_rule(enum rule rule, const struct evidence *evidence);

struct owner finding_owner(const struct finding *finding, const struct evidence *evidence);

/* The member of a set of clues that stands out enough for a finding to name it. */
struct suspect {
	const char *name; /* NULL if none does */
	double percent;
	bool is_nearly_all;
};

struct suspect find_suspect(const struct evidence *evidence, const struct finding *finding,
			    enum budget_item item, enum clue_kind kind);

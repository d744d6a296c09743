/* SPDX-License-Identifier: MIT */
/* The rules for a run that has groups: who lost time, and to whom. docs/machine.md states them. */
#pragma once

#include "diagnosis/finding.h"

#define MAX_VICTIMS 4

enum shortage {
	SHORT_OF_CPU,
	SHORT_OF_DISK,
	SHORT_OF_MEMORY,
	SHORTAGES,
};

#define MAX_GROUP_FINDINGS (MAX_VICTIMS + SHORTAGES + 1) /* the last is for steal */

struct group_finding {
	enum rule rule;
	u64 ns;
	const struct group_facts *victim;  /* NULL if it is about the whole machine */
	const struct group_facts *culprit; /* may be NULL, or the victim */
	double culprit_percent;	       /* of the wait if `is_blamed`, or else of all groups' use */
	bool is_blamed;		       /* the culprit was seen to hold the CPU */
	bool is_spare;		       /* the machine had enough of what the victim lacked */
	struct record limit;	       /* has no type if none was found */
	const struct service *service; /* for RULE_queue */
	/* The other victims of the culprit, or of the victim. */
	size_t other_count;
	const struct group_facts *other;
};

/*
 * Fills @findings from finished evidence, in order, and returns how many there are, or -ENOMEM.
 * They borrow from @evidence.
 */
int rank_group_findings(const struct evidence *evidence,
			struct group_finding findings[MAX_GROUP_FINDINGS]);

/* SPDX-License-Identifier: MIT */
/* The finding of --slow: where the slow calls spent the time that the others did not need. */
#pragma once

#include "diagnosis/causes.h"
#include "records/slow.h"

/* All zeros has no finding yet. */
struct slow_cause {
	/* The latest `call_budget` record of slow calls. That of the rest follows it. */
	u64 calls;
	u64 total_ns;
	u64 ns[CALL_PARTS];
	struct finding finding; /* for the name whose slow calls lost the most time */
};

/* Takes any record. */
void slow_cause_add(struct slow_cause *cause, const struct record *record);

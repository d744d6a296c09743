/* SPDX-License-Identifier: MIT */
/* Finds the steps of a command that held everything else up, whether they ran or slept. */
#pragma once

#include "records/lifetimes.h"

#define NAMED_STEPS 3
#define STEP_LABEL_SIZE 256

struct serial_step {
	const struct lifetime *process;
	char label[STEP_LABEL_SIZE]; /* its command line, or the names from it down to the last */
	u64 ns;			     /* for which nothing ran beside it */
	bool slept;		     /* for most of that time */
};

struct serial_steps {
	u64 ns;					 /* of all the steps */
	struct serial_step longest[NAMED_STEPS]; /* the unused ones have no process */
};

/* Call lifetimes_finish() first. The result borrows from @lifetimes. Returns 0 or -ENOMEM. */
int find_serial_steps(struct serial_steps *steps, const struct lifetimes *lifetimes);

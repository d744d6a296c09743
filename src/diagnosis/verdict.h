/* SPDX-License-Identifier: MIT */
/* What a summary says in place of findings, and of the causes that its run could not see. */
#pragma once

#include "diagnosis/services.h"
#include "records/view.h"

/* The presenter's state. */
struct verdict {
	char backend[16];
	bool found;
	bool has_budget;
	bool has_sleepers;
	u32 blind_spots;	 /* a bit for each that the run has */
	struct aggregator start; /* keeps a copy of that record */
	struct services services;
};

int present_verdict(const struct presenter_context *context, const struct record *record);
void release_verdict(void *state);

/* SPDX-License-Identifier: MIT */
/* Reads the machine's resources from /proc. */
#pragma once

#include "stats/resources.h"

/* The kernel's counters as they were last read. All zeros has read none. */
struct resource_reader {
	bool has_read;
	struct resource_figures seen;
};

/* Brings @resources up to now. The first call only sets where their figures start from. */
void resources_read(struct resource_reader *reader, int proc, struct resources *resources);

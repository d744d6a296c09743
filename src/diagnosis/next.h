/* SPDX-License-Identifier: MIT */
/* The command that shows more about a finding. */
#pragma once

#include "diagnosis/finding.h"

/*
 * Sets *@command to procstat with the first of the finding's options that the run of @start lacks
 * and can have, for the caller to free; or to NULL if none is left. Returns 0 or -ENOMEM.
 */
int next_command(char **command, const struct finding *finding, const struct record *start,
		 bool has_thread_rows);

/* SPDX-License-Identifier: MIT */
/* Configures the core object for the views of a run. */
#pragma once

#include "bpf/host/core.h"

/*
 * Before the object is loaded: keeps the programs and maps that the views need, and fills
 * core->views and core->programs.
 */
void views_configure(struct core *core, const struct config *run);

/* Runs the views' programs for PROGRAM_AT_START or PROGRAM_AT_BOUNDARY. 0 or a negative errno. */
int views_run(const struct core *core, enum program_role role);

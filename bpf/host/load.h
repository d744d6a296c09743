/* SPDX-License-Identifier: MIT */
/* Configures the core object for a run, loads it and attaches it. */
#pragma once

#include "bpf/host/core.h"

/* @core is all zeros. The caller closes it after a failure too. */
int core_open(struct core *core, const struct config *config, struct probe_results *probes,
	      struct error *error);
void core_close(struct core *core);

/* SPDX-License-Identifier: MIT */
/* Configures the core object for a run, loads it and attaches it. */
#ifndef BPF_HOST_LOAD_H
#define BPF_HOST_LOAD_H

#include "bpf/host/core.h"

/* @core is all zeros. The caller closes it after a failure too. */
int core_open(struct core *core, const struct config *config, struct probe_results *probes,
	      struct error *error);
void core_close(struct core *core);

#endif

/* SPDX-License-Identifier: MIT */
/* Attaching a plan's probes to the core object, each by the best means that the kernel has. */
#pragma once

#include "bpf/host/core.h"

/* Before the object is loaded: selects the programs that the plan needs. */
int attach_prepare(struct core *core, const struct btf *kernel, const struct config *config,
		   struct error *error);

int attach_probes(struct core *core, const struct probe_plan *plan, struct probe_results *results,
		  struct error *error);

/* Keeps @link until the core is closed. If it is NULL, returns the error in errno. */
int core_keep_link(struct core *core, struct bpf_link *link);

/* Attaches by the tracepoint's @id, because libbpf would need a tracefs that may not be mounted. */
int attach_tracepoint(struct core *core, const struct bpf_program *program, u64 id, u64 cookie);

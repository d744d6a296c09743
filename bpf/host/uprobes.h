/* SPDX-License-Identifier: MIT */
/* Attaching user probes, in batches with uprobe_multi or else one classic uprobe at a time. */
#pragma once

#include "source/plan.h"

/* Which of a plan's user probes to attach, and how. */
struct uprobe_request {
	const struct probe_plan *plan;
	const bool *files; /* by index */
	int program;	   /* on_probe_multi if @multi, else on_probe */
	bool multi;
	u32 attachment; /* enum attachment */
	/* If not 0, the probes are only in this thread's memory, for as long as it lives. */
	int tid;
};

/* How many probes the request is for. */
size_t uprobes_count(const struct uprobe_request *request);

/* Appends the descriptors of the new links to @links, even if it then fails. */
int uprobes_attach(const struct uprobe_request *request, struct vec *links, struct error *error);

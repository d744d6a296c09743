/* SPDX-License-Identifier: MIT */
/*
 * Asks the kernel which kinds of hook it accepts. This must be known before loading, because one
 * refused program fails the whole object.
 */
#pragma once

#include <bpf/btf.h>

#include "account/types.h"
#include "util/error.h"

/* libbpf 1.1 and its kernel headers are older than this. */
#define ATTACH_UPROBE_MULTI 48

/*
 * Returns 0 if @function can safely have fentry programs. Else fills @error, and gives it @remedy.
 * @nested: procstat is inside a PID namespace.
 */
int feature_fentry(const struct btf *kernel, const char *function, bool nested, const char *remedy,
		   struct error *error);

/* Whether uprobe_multi works. With @by_pid, it must also confine probes to a whole process. */
bool feature_uprobe_multi(bool by_pid);

/* Whether the kernel's struct called @type has @field as a direct member. */
bool feature_field(const struct btf *kernel, const char *type, const char *field);

/* A variable's offset within each CPU's per-CPU area, or -1 if the kernel's BTF lacks it. */
long feature_per_cpu_offset(const struct btf *kernel, const char *variable);

struct uprobe_batch {
	const char *path;
	const u64 *offsets;
	const u64 *semaphores;
	const u64 *cookies;
	u32 count;
	u32 pid; /* 0 for every process */
	bool on_return;
};

/* Returns a link's descriptor, or a negative errno. */
int uprobe_multi_attach(int program, const struct uprobe_batch *batch);

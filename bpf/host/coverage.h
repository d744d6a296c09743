/* SPDX-License-Identifier: MIT */
/*
 * Keeps the plan's user probes on the members, and off every other process. A file's probes are
 * either confined, and then attached to each member as it joins, or file-wide. The first outsider
 * that hits a file-wide probe narrows them all: they are confined from then on.
 *
 * A thread of its own does that work, so that neither a blocked output nor a slow attachment can
 * delay the other.
 *
 * procstat does not use perf's inherit, which would cover a child at once: the kernel would read
 * the probe's path from the forking process's memory, and fail the fork.
 */
#pragma once

#include "bpf/host/core.h"

/*
 * Before the object is loaded: selects programs, and sets core->coverage if there are user probes.
 */
int coverage_prepare(struct core *core, const struct config *config, struct error *error);

/* After the core's hooks are attached: attaches what needs no list of members. */
int coverage_attach(struct coverage *coverage, struct error *error);

/* Before the start: attaches to the table's members, and to a command that is yet to exec. */
int coverage_take_members(struct coverage *coverage, struct error *error);

/* Starts the thread. The run began at @started on the kernel's clock, and @monotonic on ours. */
int coverage_start(struct coverage *coverage, u64 started, u64 monotonic);

/* Prints the notices that the thread has left. */
void coverage_tell(struct coverage *coverage);

/* For how long members have lacked probes up to @time. The @last call stops the thread. */
u64 coverage_missed_us(struct coverage *coverage, u64 time, bool last);

/* @coverage may be NULL. */
void coverage_close(struct coverage *coverage);

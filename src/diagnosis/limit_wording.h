/* SPDX-License-Identifier: MIT */
/* The sentences that name a limit: whose it is, its value, and how often it was hit. */
#pragma once

#include "diagnosis/draft.h"

void say_throttled(const struct draft *draft);
void say_memory_limit(const struct draft *draft);
void say_io_limit(const struct draft *draft);

/* Adds what a cgroup may use, from a `limit` record of its CPU quota, its memory or its I/O. */
void say_limit(const struct draft *draft, const struct record *limit);

/* Adds the affinity or the cpuset that kept waiting threads from an idle CPU, if there was one. */
void say_confinement(const struct draft *draft);

/* Adds the CPU quota that was hit, if there was one. */
void say_quota(const struct draft *draft);

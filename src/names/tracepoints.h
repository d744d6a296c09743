/* SPDX-License-Identifier: MIT */
/* The kernel's tracepoints, as tracefs lists them. */
#pragma once

#include "account/types.h"
#include "util/error.h"

#define SUGGESTION_SIZE 160

/*
 * Sets @id to the tracepoint's id. Returns -EINVAL, with similar names in @error, if the kernel has
 * no such tracepoint, and -EPERM if tracefs cannot be read.
 */
int tracepoint_find(const char *group, const char *event, u64 *id, struct error *error);

/*
 * Looks for a tracepoint that fires at about the same moment as the entry or return of the kernel's
 * @function. If there is one, writes its spec to @probe and returns true.
 */
bool tracepoint_suggest(const char *function, bool on_return, char probe[SUGGESTION_SIZE]);

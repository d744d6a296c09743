/* SPDX-License-Identifier: MIT */
/* The kernel's tracepoints, as tracefs lists them. */
#ifndef SYMBOLS_TRACEPOINTS_H
#define SYMBOLS_TRACEPOINTS_H

#include "account/types.h"
#include "util/error.h"

#define SUGGESTION_SIZE 160

/* Gives its id. Returns -EINVAL, with near names, if the kernel has no such thing. */
int tracepoint_find(const char *group, const char *event, u64 *id, struct error *error);

/* Whether a tracepoint marks much the same moment as a kernel function's entry or return. */
bool tracepoint_suggest(const char *function, bool on_return, char probe[SUGGESTION_SIZE]);

#endif

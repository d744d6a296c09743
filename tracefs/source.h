/* SPDX-License-Identifier: MIT */
/* The ftrace source: it reads the trace in order of time, and ends its intervals. */
#ifndef TRACEFS_SOURCE_H
#define TRACEFS_SOURCE_H

#include "source/source.h"

extern const struct source_ops ftrace_source;

#endif

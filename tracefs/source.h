/* SPDX-License-Identifier: MIT */
/* The ftrace source: it reads the trace in order of time, and ends its intervals. */
#pragma once

#include "source/source.h"

extern const struct source_ops ftrace_source;

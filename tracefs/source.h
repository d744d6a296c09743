/* SPDX-License-Identifier: MIT */
#ifndef TRACEFS_SOURCE_H
#define TRACEFS_SOURCE_H

#include "source/source.h"

extern const struct source_ops ftrace_source;

#endif

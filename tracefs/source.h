/* SPDX-License-Identifier: MIT */
#ifndef TRACEFS_SOURCE_H
#define TRACEFS_SOURCE_H

#include "model/source.h"

extern const struct source_ops ftrace_source;

#endif

/* SPDX-License-Identifier: MIT */
/* The /proc source: the last resort, which needs no privilege. */
#pragma once

#include "source/source.h"

extern const struct source_ops proc_source;

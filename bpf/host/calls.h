/* SPDX-License-Identifier: MIT */
/* Reads the calls that are open at the last boundary, and the sums of --slow. */
#pragma once

#include "bpf/host/core.h"
#include "source/open_spans.h"

/* @time is that boundary's, on the kernel's clock. Returns 0 or a negative errno. */
int calls_collect(const struct core *core, struct span_reporter *reporter, u64 time);

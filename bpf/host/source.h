/* SPDX-License-Identifier: MIT */
/* The BPF source: it finds the first members, ends intervals, and reads the hooks' events. */
#pragma once

#include "source/source.h"

extern const struct source_ops bpf_source;

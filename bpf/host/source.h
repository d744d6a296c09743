/* SPDX-License-Identifier: MIT */
/* The BPF source: it finds the first members, ends intervals, and reads the hooks' events. */
#ifndef BPF_HOST_SOURCE_H
#define BPF_HOST_SOURCE_H

#include "source/source.h"

extern const struct source_ops bpf_source;

#endif

/* SPDX-License-Identifier: MIT */
#ifndef BPF_HOST_SOURCE_H
#define BPF_HOST_SOURCE_H

#include "source/source.h"

extern const struct source_ops bpf_source;

#endif

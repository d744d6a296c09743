/* SPDX-License-Identifier: MIT */
#ifndef BPF_SOURCE_H
#define BPF_SOURCE_H

#include "model/source.h"

extern const struct source_ops bpf_source;

#endif

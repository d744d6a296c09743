/* SPDX-License-Identifier: MIT */
#ifndef PROCFS_SOURCE_H
#define PROCFS_SOURCE_H

#include "source/source.h"

extern const struct source_ops proc_source;

#endif

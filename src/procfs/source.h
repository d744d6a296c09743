/* SPDX-License-Identifier: MIT */
#pragma once

#include "source/source.h"

extern const struct source_ops proc_source;

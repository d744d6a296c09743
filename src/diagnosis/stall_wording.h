/* SPDX-License-Identifier: MIT */
/* The sentences about stalls: when, how long, why, and how often. */
#pragma once

#include "diagnosis/draft.h"

void say_stall(const struct draft *draft);

/* SPDX-License-Identifier: MIT */
/* Gauges the CPU's speed, which drifts with its frequency and with neighbours on its core. */
#pragma once

#include "account/types.h"

/* How long a fixed loop takes just now: about 10 us. */
u64 cpu_loop_ns(void);

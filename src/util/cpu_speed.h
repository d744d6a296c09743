/* SPDX-License-Identifier: MIT */
/* Gauges the CPU's speed, which drifts with its frequency and with neighbours on its core. */
#pragma once

#include <stdint.h>

/* How long a fixed loop takes just now: about 10 us. */
uint64_t cpu_loop_ns(void);

/* SPDX-License-Identifier: MIT */
/* The trace events of switches, wake-ups, migrations and interrupts. */
#pragma once

#include "tracefs/decode.h"

extern const struct event_spec scheduler_events[], runtime_events[];

/* Two of the sources of hrtimer time. */
extern const struct event_spec local_timer_events[], graph_events[];

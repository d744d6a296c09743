/* SPDX-License-Identifier: MIT */
/* The trace events of switches, wake-ups, migrations and interrupts. */
#ifndef TRACEFS_SCHEDULER_H
#define TRACEFS_SCHEDULER_H

#include "tracefs/decode.h"

extern const struct event_spec scheduler_events[], runtime_events[];

/* Two of the sources of hrtimer time. */
extern const struct event_spec local_timer_events[], graph_events[];

#endif

/* SPDX-License-Identifier: MIT */
/* The trace events of forks, renames and execs. They decide membership, and feed the log. */
#pragma once

#include "tracefs/decode.h"

extern const struct event_spec lifecycle_events[];
extern const struct event_spec failure_events[]; /* for --failed */

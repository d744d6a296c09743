/* SPDX-License-Identifier: MIT */
/* A process that outlives procstat just long enough to put tracefs back. */
#pragma once

#include "tracefs/instances.h"

/* Forks a process that cleans up once this one is gone. Returns 0 or a negative errno. */
int watchdog_start(struct session *session);

/*
 * Unless all is @clean, the watchdog gets two seconds to clean up: it has descriptors to spare when
 * this process has run out. Returns whether all is clean afterwards.
 */
bool watchdog_stop(struct session *session, bool clean);

/* SPDX-License-Identifier: MIT */
/*
 * Removes from tracefs the instances and probes that belong to no living process. A run does this
 * as it ends. If the run is killed its watchdog does it, and failing both, the next run does.
 */
#pragma once

#include "tracefs/instances.h"

/* With @mine, this session's are removed too. Returns whether every removal succeeded. */
bool session_clean_up(const struct session *session, bool mine);

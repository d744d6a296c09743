/* SPDX-License-Identifier: MIT */
/*
 * Removes from tracefs what belongs to no living process. The run itself does so as it ends, its
 * watchdog if it is killed, and failing both, the next run.
 */
#pragma once

#include "tracefs/instances.h"

/* With @mine, it removes this session's things too. Returns whether all of them went. */
bool session_clean_up(const struct session *session, bool mine);

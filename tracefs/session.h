/* SPDX-License-Identifier: MIT */
/* Opens and closes a run's session in tracefs. */
#pragma once

#include "tracefs/instances.h"

/* The caller closes it after a failure too. */
int session_open(struct session *session, int proc, struct error *error);

/* Restores tracefs. Every file of the session's instances must have been closed. */
void session_close(struct session *session);

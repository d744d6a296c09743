/* SPDX-License-Identifier: MIT */
/* The evidence from sleeps: what threads slept in, on what, who woke them, and which hang. */
#pragma once

#include "diagnosis/evidence.h"

/* The first takes any record. The second needs the turns to be settled. Both return 0 or -ENOMEM.
 */
int sleep_evidence_add(struct evidence *evidence, const struct record *record);
int sleep_evidence_finish(struct evidence *evidence);

/* Whether a sleep for `io` in this system call waits for the other end to take something. */
bool call_sends(const char *name);

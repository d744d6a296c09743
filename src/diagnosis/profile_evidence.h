/* SPDX-License-Identifier: MIT */
/* The evidence from a profile: the code that ran or waited, in threads and in goroutines. */
#pragma once

#include "diagnosis/evidence.h"

/* Takes any record. Returns 0 or -ENOMEM. */
int profile_evidence_add(struct evidence *evidence, const struct record *record);

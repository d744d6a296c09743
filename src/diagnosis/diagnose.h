/* SPDX-License-Identifier: MIT */
/* The whole of a diagnosis after its evidence: from that to `finding` records. */
#pragma once

#include "diagnosis/evidence.h"

extern const struct record_type finding_type;

/*
 * Finishes @evidence, and gives @sink its findings in order. @start is the record of the run that
 * it came from. Returns 0 or -ENOMEM.
 */
int diagnose(struct evidence *evidence, const struct record *start, struct sink *sink);

/* SPDX-License-Identifier: MIT */
/* The first stage of a diagnosis: it adds up the records that a question selects. */
#pragma once

#include "diagnosis/evidence.h"

/* Give this all of a run's records, in order, and then finish. Both return 0 or -ENOMEM. */
int evidence_add(struct evidence *evidence, const struct record *record);
int evidence_finish(struct evidence *evidence);

void evidence_clear(struct evidence *evidence);

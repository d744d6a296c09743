/* SPDX-License-Identifier: MIT */
/* What to change about a cause, and plain words for what the kernel waits for. */
#pragma once

#include "diagnosis/finding.h"

/* What threads wait for, as in "the file system's journal". NULL for KERNEL_WAIT_UNKNOWN. */
const char *kernel_wait_words(enum kernel_wait wait);

/* A sentence for a finding about which no run can show more. */
const char *advice_for(const struct finding *finding, const struct evidence *evidence);

/* Whether the finding names a limit, so that its remedy is known from the first run on. */
bool names_limit(const struct finding *finding, const struct evidence *evidence);

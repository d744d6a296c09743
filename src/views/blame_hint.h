/* SPDX-License-Identifier: MIT */
/* A run that was saved without a budget has no findings. This presenter may suggest --blame. */
#pragma once

#include "records/view.h"

struct long_waits {
	bool needless;
	u64 wait_ns;
};

int hint_at_long_waits(const struct presenter_context *context, const struct record *record);

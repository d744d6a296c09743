/* SPDX-License-Identifier: MIT */
/* A run that was saved without a budget can have no findings. This may suggest --blame for it. */
#pragma once

#include "records/view.h"

/* The presenter's state. */
struct wait_hint {
	u64 wait_ns;
	bool is_needless;
};

int hint_at_long_waits(const struct presenter_context *context, const struct record *record);

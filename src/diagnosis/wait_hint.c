// SPDX-License-Identifier: MIT
#include "diagnosis/wait_hint.h"

#include "util/duration.h"

/* For a hint, the waits must add up to this, and to a twentieth of the run. */
#define LONG_WAIT_NS (100 * NS_PER_MS)
#define LONG_WAIT_PARTS 20

int hint_at_long_waits(const struct presenter_context *context, const struct record *record)
{
	struct wait_hint *hint = context->state;
	char length[DURATION_SIZE];

	if (record_is(record, T_start))
		hint->is_needless = record_lists(record, F_views, "blame") ||
				    record_lists(record, F_views, "budget");
	if (record_is(record, T_process))
		hint->wait_ns += record_number(record, F_wait_ns);
	if (!record_is(record, T_end) || hint->is_needless ||
	    hint->wait_ns <
		    max_u64(LONG_WAIT_NS, record_number(record, F_span_ns) / LONG_WAIT_PARTS))
		return 0;
	put_remark(context, "Waiting for a CPU took %s; --blame shows who held it.",
		   duration_format(length, hint->wait_ns));
	return 0;
}

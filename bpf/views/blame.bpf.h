/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The state of --blame. The programs in blame_hooks.bpf.h do its work. */
#pragma once

#include "account/blame.h"
#include "bpf/kernel/tables.bpf.h"

ARRAY(blame_starts, u64) /* by thread: the holding that its latest wait began in, or 0 */
ARRAY(blame_histories, struct history) /* by CPU */

static __always_inline void blame_on_new_thread(u32 slot)
{
	u64 *start = blame_starts_at(slot);

	if (start)
		*start = 0;
}

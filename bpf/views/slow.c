// SPDX-License-Identifier: MIT
/* The BPF maps of --slow. It has no programs of its own. */
#include "bpf/views/view.h"

#include "account/views.h"

const struct bpf_view slow_bpf_view = {
	.maps = { { "span_threads", MAP_PER_THREAD },
		  { "span_holders", MAP_PER_THREAD, 1U << VIEW_BLAME },
		  { "span_wakers", MAP_PER_THREAD, 1U << VIEW_WAKERS },
		  { "span_marks", MAP_AS_DECLARED, 1U << VIEW_FUNC },
		  { "slow_sums" },
		  { "slow_limiters" } },
};

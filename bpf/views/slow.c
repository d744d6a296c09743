// SPDX-License-Identifier: MIT
/* The BPF maps of --slow. It has no programs of its own. */
#include "bpf/views/view.h"

#include "account/views.h"

const struct bpf_view slow_bpf_view = {
	.maps = { { "slow_threads", MAP_PER_THREAD },
		  { "slow_holders", MAP_PER_THREAD, 1U << VIEW_BLAME },
		  { "slow_wakers", MAP_PER_THREAD, 1U << VIEW_WAKERS },
		  { "slow_marks", MAP_AS_DECLARED, 1U << VIEW_FUNC },
		  { "slow_sums" },
		  { "slow_limiters" } },
};

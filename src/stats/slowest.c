// SPDX-License-Identifier: MIT
#include "stats/slowest.h"

int slowest_offer(struct vec *slowest, const struct kept_call *call)
{
	struct kept_call *least;
	bool lost = false;

	if (slowest->count < SLOWEST_KEPT) {
		if (vec_push_copy(slowest, call, sizeof(*call)))
			return -ENOMEM;
	} else {
		least = slowest->items[SLOWEST_KEPT - 1];
		if (call->slow.call.total_ns <= least->slow.call.total_ns)
			return call->unlogged;
		lost = least->unlogged;
		*least = *call;
	}
	vec_sort_by(slowest, struct kept_call, slow.call.total_ns, vec_descending);
	return lost;
}

// SPDX-License-Identifier: MIT
#include "stats/slowest.h"

int slowest_offer(struct vec *slowest, const struct kept_span *span)
{
	struct kept_span *least;
	bool lost = false;

	if (slowest->count < SLOWEST_KEPT) {
		if (vec_push_copy(slowest, span, sizeof(*span)))
			return -ENOMEM;
	} else {
		least = slowest->items[SLOWEST_KEPT - 1];
		if (span->logged.span.total_ns <= least->logged.span.total_ns)
			return span->unlogged;
		lost = least->unlogged;
		*least = *span;
	}
	vec_sort_by(slowest, struct kept_span, logged.span.total_ns, vec_descending);
	return lost;
}

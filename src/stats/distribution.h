/* SPDX-License-Identifier: MIT */
/*
 * A latency distribution: how long a set of calls took. Its memory depends on the range of their
 * durations, and not on their number. account/latency.h defines its parts and buckets.
 */
#pragma once

#include <stddef.h>

#include "account/latency.h"

#define MAX_BUCKETS (OCTAVES * PART_BUCKETS)

/* All zeros is an empty distribution. */
struct distribution {
	struct latency_part *parts[PARTS];
};

/* Counts the durations from low_ns up to, and not including, high_ns. */
struct bucket {
	u64 low_ns;
	u64 high_ns;
	u64 count;
};

/* What a record says of a distribution, whether that is live or was added up from records. */
struct latency_summary {
	u64 count;
	u64 total_ns;
	u64 min_ns;
	u64 max_ns;
	u64 stdev_ns;
	const struct bucket *buckets; /* in ascending order */
	size_t bucket_count;
	/* NULL for a sum of records. Otherwise its octaves' own extremes refine the quantiles. */
	const struct distribution *live;
};

/* These return 0 or -ENOMEM. */
int distribution_add(struct distribution *distribution, struct sample sample,
		     struct linear_scale scale);
int distribution_add_untimed(struct distribution *distribution, u64 calls);
int distribution_add_part(struct distribution *distribution, u32 index,
			  const struct latency_part *part);
int distribution_merge(struct distribution *sum, const struct distribution *more);

void distribution_clear(struct distribution *distribution);

/* Returns what part number @index has gained between @seen and @now, and copies @now to @seen. */
struct latency_part latency_take(const struct latency_part *now, struct latency_part *seen,
				 u32 index);

/* The count, sums and extremes of all timed calls. Ignore the buckets of the result. */
struct latency_part distribution_sums(const struct distribution *distribution);
u64 distribution_untimed(const struct distribution *distribution);
u64 distribution_calls(const struct distribution *distribution); /* timed or not */

/* Summarises the timed calls. The buckets that are not empty are written to @room. */
struct latency_summary distribution_summary(const struct distribution *distribution,
					    struct bucket room[MAX_BUCKETS]);

/* These estimate the duration that @per_mille thousandths of the calls did not exceed. */
u64 latency_quantile(const struct latency_summary *summary, unsigned int per_mille);
u64 distribution_quantile(const struct distribution *distribution, unsigned int per_mille);

/* Writes the linear histogram's non-empty buckets to @out, in order, and returns their number. */
size_t distribution_linear(const struct distribution *distribution, struct linear_scale scale,
			   struct bucket out[MAX_BUCKETS]);

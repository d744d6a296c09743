/* SPDX-License-Identifier: MIT */
/*
 * How long some calls took. Its memory depends on the range of their lengths, not on their number.
 */
#ifndef STATS_DISTRIBUTION_H
#define STATS_DISTRIBUTION_H

#include <stddef.h>

#include "account/latency.h"

#define MAX_BUCKETS (OCTAVES * PART_BUCKETS)

/* All zeros is an empty one. */
struct distribution {
	struct latency_part *parts[PARTS];
};

/* The lengths from low_ns up to, and not including, high_ns. */
struct bucket {
	u64 low_ns;
	u64 high_ns;
	u64 count;
};

/* The best guess at a length in a bucket: its middle, or as near as the extremes allow. */
static inline u64 bucket_middle(struct bucket bucket, u64 min_ns, u64 max_ns)
{
	return min_u64(max_u64(bucket.low_ns + (bucket.high_ns - bucket.low_ns) / 2, min_ns),
		       max_ns);
}

/* Which of @count calls, in order of length and from 1, is that quantile. */
static inline u64 quantile_rank(u64 count, unsigned int per_mille)
{
	return (u64)(((unsigned __int128)count * per_mille + 999) / 1000);
}

/* These return 0 or -ENOMEM. */
int distribution_add(struct distribution *distribution, struct sample sample,
		     struct linear_scale scale);
int distribution_add_untimed(struct distribution *distribution, u64 calls);
int distribution_add_part(struct distribution *distribution, u32 index,
			  const struct latency_part *part);
int distribution_merge(struct distribution *sum, const struct distribution *more);

void distribution_clear(struct distribution *distribution);

/* What the part with that index has gained since @seen, which then catches up with it. */
struct latency_part latency_take(const struct latency_part *now, struct latency_part *seen,
				 u32 index);

/* The sums over all timed calls. Its buckets mean nothing. */
struct latency_part distribution_sums(const struct distribution *distribution);
u64 distribution_untimed(const struct distribution *distribution);
u64 distribution_calls(const struct distribution *distribution); /* timed or not */

/* Of a whole population, from sums that have a count. */
u64 latency_stdev(const struct latency_part *sums);

/*
 * The length that @per_mille thousandths of the calls did not exceed. There is at least one call.
 */
u64 distribution_quantile(const struct distribution *distribution, unsigned int per_mille);

/* These write the buckets that are not empty, in order, and return how many those are. */
size_t distribution_buckets(const struct distribution *distribution,
			    struct bucket out[MAX_BUCKETS]);
size_t distribution_linear(const struct distribution *distribution, struct linear_scale scale,
			   struct bucket out[MAX_BUCKETS]);

#endif

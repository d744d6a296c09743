// SPDX-License-Identifier: MIT
#include "stats/distribution.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

typedef unsigned __int128 u128;

/* A linear histogram has a bucket for each step, one below them and one above. */
_Static_assert(MAX_LINEAR_STEPS + 2 <= LINEAR_PARTS * PART_BUCKETS && LINEAR_PARTS <= OCTAVES,
	       "a linear histogram must fit its parts, and an array of MAX_BUCKETS");

static struct latency_part *part_at(struct distribution *distribution, u32 index)
{
	if (!distribution->parts[index])
		distribution->parts[index] = calloc(1, sizeof(struct latency_part));
	return distribution->parts[index];
}

static int add_to(struct distribution *distribution, u32 index, u32 bucket, struct sample sample)
{
	struct latency_part *part = part_at(distribution, index);

	if (!part)
		return -ENOMEM;
	latency_add(part, bucket, sample, false);
	return 0;
}

int distribution_add(struct distribution *distribution, struct sample sample,
		     struct linear_scale scale)
{
	u32 octave = octave_of(sample.ns), bucket;
	int result = add_to(distribution, octave, bucket_of(sample.ns, octave), sample);

	if (result || !scale.step_ns)
		return result;
	bucket = linear_bucket_of(scale, sample.ns);
	return add_to(distribution, PART_LINEAR + bucket / PART_BUCKETS, bucket, sample);
}

int distribution_add_untimed(struct distribution *distribution, u64 calls)
{
	struct latency_part *part = part_at(distribution, PART_UNTIMED);

	if (!part)
		return -ENOMEM;
	part->count += calls;
	return 0;
}

static u128 squares_of(const struct latency_part *part)
{
	return (u128)part->squares[1] << 64 | part->squares[0];
}

static void set_squares(struct latency_part *part, u128 squares)
{
	part->squares[0] = (u64)squares;
	part->squares[1] = (u64)(squares >> 64);
}

static void part_merge(struct latency_part *sum, const struct latency_part *more)
{
	sum->begun = sum->count += more->count;
	sum->total_ns += more->total_ns;
	sum->oncpu_ns += more->oncpu_ns;
	sum->self_ns += more->self_ns;
	set_squares(sum, squares_of(sum) + squares_of(more));
	sum->not_min_ns = max_u64(sum->not_min_ns, more->not_min_ns);
	sum->max_ns = max_u64(sum->max_ns, more->max_ns);
	for (u32 bucket = 0; bucket < PART_BUCKETS; bucket++)
		sum->buckets[bucket] += more->buckets[bucket];
}

int distribution_add_part(struct distribution *distribution, u32 index,
			  const struct latency_part *part)
{
	if (!part_at(distribution, index))
		return -ENOMEM;
	part_merge(distribution->parts[index], part);
	return 0;
}

int distribution_merge(struct distribution *sum, const struct distribution *more)
{
	for (u32 index = 0; index < PARTS; index++)
		if (more->parts[index] && distribution_add_part(sum, index, more->parts[index]))
			return -ENOMEM;
	return 0;
}

void distribution_clear(struct distribution *distribution)
{
	for (u32 index = 0; index < PARTS; index++)
		free(distribution->parts[index]);
	*distribution = (struct distribution){ 0 };
}

/* The best guess at a duration in a bucket: its middle, or as near as the extremes allow. */
static u64 bucket_middle(struct bucket bucket, u64 min_ns, u64 max_ns)
{
	return min_u64(max_u64(bucket.low_ns + (bucket.high_ns - bucket.low_ns) / 2, min_ns),
		       max_ns);
}

static struct bucket bucket_at(u32 octave, u32 index, u64 count)
{
	return (struct bucket){ .low_ns = bucket_low(octave, index),
				.high_ns = bucket_low(octave, index + 1),
				.count = count };
}

struct latency_part latency_take(const struct latency_part *now, struct latency_part *seen,
				 u32 index)
{
	struct latency_part gain = *now;
	u32 first = PART_BUCKETS, last = 0;

	gain.begun = gain.count -= seen->count;
	gain.total_ns -= seen->total_ns;
	gain.oncpu_ns -= seen->oncpu_ns;
	gain.self_ns -= seen->self_ns;
	set_squares(&gain, squares_of(now) - squares_of(seen));
	for (u32 bucket = 0; bucket < PART_BUCKETS; bucket++) {
		gain.buckets[bucket] -= seen->buckets[bucket];
		first = gain.buckets[bucket] && bucket < first ? bucket : first;
		last = gain.buckets[bucket] ? bucket : last;
	}
	/*
	 * If the minimum or maximum has not changed, it dates from an earlier interval, and this
	 * interval's is estimated from the buckets. The estimate lies between the true extremes, so
	 * the extremes of the whole run stay exact.
	 */
	if (index < OCTAVES && gain.count) {
		u64 mean = gain.total_ns / gain.count,
		    mean_up = mean + !!(gain.total_ns % gain.count);
		u64 least =
			bucket_middle(bucket_at(index, first, 0), ~now->not_min_ns, now->max_ns);
		u64 most = bucket_middle(bucket_at(index, last, 0), ~now->not_min_ns, now->max_ns);

		if (now->not_min_ns == seen->not_min_ns)
			gain.not_min_ns = ~(gain.count == 1 ? mean : min_u64(least, mean));
		if (now->max_ns == seen->max_ns)
			gain.max_ns = gain.count == 1 ? mean : max_u64(most, mean_up);
	}
	*seen = *now;
	return gain;
}

struct latency_part distribution_sums(const struct distribution *distribution)
{
	struct latency_part sums = { 0 };

	for (u32 octave = 0; octave < OCTAVES; octave++)
		if (distribution->parts[octave])
			part_merge(&sums, distribution->parts[octave]);
	return sums;
}

u64 distribution_untimed(const struct distribution *distribution)
{
	return distribution->parts[PART_UNTIMED] ? distribution->parts[PART_UNTIMED]->count : 0;
}

u64 distribution_calls(const struct distribution *distribution)
{
	u64 calls = 0;

	for (u32 index = 0; index <= PART_UNTIMED; index++)
		calls += distribution->parts[index] ? distribution->parts[index]->count : 0;
	return calls;
}

/* The population standard deviation. @sums must count at least one call. */
static u64 latency_stdev(const struct latency_part *sums)
{
	/* Subtract in integers: the two terms are nearly equal when long calls vary little. */
	u128 spread = squares_of(sums) - (u128)sums->total_ns * sums->total_ns / sums->count;

	return (u64)llround(sqrt((double)spread / (double)sums->count));
}

struct latency_summary distribution_summary(const struct distribution *distribution,
					    struct bucket room[MAX_BUCKETS])
{
	struct latency_part sums = distribution_sums(distribution);
	struct latency_summary summary = {
		.count = sums.count,
		.total_ns = sums.total_ns,
		.min_ns = ~sums.not_min_ns,
		.max_ns = sums.max_ns,
		.stdev_ns = sums.count ? latency_stdev(&sums) : 0,
		.buckets = room,
		.live = distribution,
	};

	for (u32 octave = 0; octave < OCTAVES; octave++) {
		const struct latency_part *part = distribution->parts[octave];

		for (u32 at = 0; part && at < PART_BUCKETS; at++)
			if (part->buckets[at])
				room[summary.bucket_count++] =
					bucket_at(octave, at, part->buckets[at]);
	}
	return summary;
}

u64 latency_quantile(const struct latency_summary *summary, unsigned int per_mille)
{
	/* The position of the wanted call in order of duration, counted from 1. */
	u64 rank = (u64)(((u128)summary->count * per_mille + 999) / 1000);

	for (size_t i = 0; rank < summary->count && i < summary->bucket_count; i++) {
		struct bucket bucket = summary->buckets[i];
		const struct latency_part *part;

		if (rank > bucket.count) {
			rank -= bucket.count;
			continue;
		}
		if (!summary->live)
			return bucket_middle(bucket, summary->min_ns, summary->max_ns);
		part = summary->live->parts[octave_of(bucket.low_ns)];
		return bucket_middle(bucket, ~part->not_min_ns, part->max_ns);
	}
	return summary->max_ns;
}

u64 distribution_quantile(const struct distribution *distribution, unsigned int per_mille)
{
	struct bucket room[MAX_BUCKETS];
	struct latency_summary summary = distribution_summary(distribution, room);

	return latency_quantile(&summary, per_mille);
}

size_t distribution_linear(const struct distribution *distribution, struct linear_scale scale,
			   struct bucket out[MAX_BUCKETS])
{
	u64 steps = linear_steps(scale), low = 0;
	size_t count = 0;

	for (u64 at = 0; at <= steps + 1; at++) {
		const struct latency_part *part =
			distribution->parts[PART_LINEAR + at / PART_BUCKETS];
		u64 high = at > steps ? max_u64(distribution_sums(distribution).max_ns, low) + 1 :
					min_u64(scale.min_ns + at * scale.step_ns, scale.max_ns);

		if (part && part->buckets[at % PART_BUCKETS])
			out[count++] = (struct bucket){ .low_ns = low,
							.high_ns = high,
							.count = part->buckets[at % PART_BUCKETS] };
		low = high;
	}
	return count;
}

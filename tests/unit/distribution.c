// SPDX-License-Identifier: MIT
/* Seeded properties of the distribution, against figures worked out from the samples themselves. */
#include <math.h>
#include <stdlib.h>

#include "stats/distribution.h"
#include "unit.h"

#define SAMPLES 2000
#define HOUR_NS 3600000000000ULL

static const struct linear_scale no_scale, scale = { 1000, 100500, 1000 };
static u64 samples[SAMPLES];

/* From 100 ns to an hour, over a range that is sometimes narrow. */
static size_t draw_samples(void)
{
	size_t count = 1 + random_below(SAMPLES);
	double low = log(100) + (double)random_below(1000) / 1000 * log(HOUR_NS / 100.0);
	double width = (log(HOUR_NS) - low) / (double)(1ULL << random_below(20));

	for (size_t i = 0; i < count; i++)
		samples[i] =
			(u64)ceil(exp(low + width * (double)random_below(1 << 20) / (1 << 20)));
	return count;
}

static int ascending(const void *first, const void *second)
{
	return (*(u64 *)first > *(u64 *)second) - (*(u64 *)first < *(u64 *)second);
}

static void assert_near(u64 got, double wanted, double share)
{
	if (fabs((double)got - wanted) > wanted * share + 1)
		fail_msg("%llu is not within %g of %.0f", got, share, wanted);
}

/* Sorts the samples. @extremes is how far the least and the greatest may be off. */
static void assert_describes(const struct distribution *distribution, u64 *own, size_t count,
			     double extremes)
{
	static struct bucket room[MAX_BUCKETS];
	struct latency_part sums = distribution_sums(distribution);
	long double squares = 0;
	u64 total = 0;

	qsort(own, count, sizeof(*own), ascending);
	for (size_t i = 0; i < count; i++)
		total += own[i];
	for (size_t i = 0; i < count; i++)
		squares += powl(own[i] - (long double)total / count, 2);
	assert_int_equal(sums.count, count);
	assert_int_equal(sums.total_ns, total);
	assert_int_equal(sums.oncpu_ns, count);
	assert_near(~sums.not_min_ns, (double)own[0], extremes);
	assert_near(sums.max_ns, (double)own[count - 1], extremes);
	assert_near(distribution_summary(distribution, room).stdev_ns,
		    (double)sqrtl(squares / count), 1e-6);
	for (unsigned int per_mille = 1; per_mille <= 1000; per_mille += 37) {
		size_t rank = (count * per_mille + 999) / 1000;

		assert_near(distribution_quantile(distribution, per_mille), (double)own[rank - 1],
			    0.03);
	}
}

static void add_all(struct distribution *distribution, size_t from, size_t to,
		    struct linear_scale with)
{
	for (size_t i = from; i < to; i++)
		assert_int_equal(
			distribution_add(distribution, (struct sample){ samples[i], 1 }, with), 0);
}

static void buckets_tile_every_length(void **state)
{
	for (u32 octave = 0; octave < OCTAVES; octave++) {
		assert_int_equal(bucket_low(octave, PART_BUCKETS),
				 octave + 1 < OCTAVES ? bucket_low(octave + 1, 0) : 1ULL << 63);
		for (u32 bucket = 0; bucket < PART_BUCKETS; bucket++) {
			u64 ends[] = { bucket_low(octave, bucket),
				       bucket_low(octave, bucket + 1) - 1 };

			for (int end = 0; end < 2; end++) {
				assert_int_equal(octave_of(ends[end]), octave);
				assert_int_equal(octave_by_halving(ends[end], octave <= 8 ? 4 : 32),
						 octave);
				assert_int_equal(bucket_of(ends[end], octave), bucket);
			}
		}
	}
}

static void merged_halves_describe_the_whole(void **state)
{
	for (int round = 0; round < 200; round++) {
		struct distribution sum = { 0 }, more = { 0 };
		size_t count = draw_samples(), half = random_below(count + 1);

		add_all(&sum, 0, half, no_scale);
		add_all(&more, half, count, no_scale);
		assert_int_equal(distribution_merge(&sum, &more), 0);
		assert_describes(&sum, samples, count, 0);
		distribution_clear(&sum);
		distribution_clear(&more);
	}
}

static void take_all(const struct distribution *growing, struct latency_part *seen,
		     struct distribution *gain)
{
	for (u32 index = 0; index < PARTS; index++) {
		struct latency_part part;

		if (!growing->parts[index] || growing->parts[index]->count == seen[index].count)
			continue;
		part = latency_take(growing->parts[index], &seen[index], index);
		assert_int_equal(distribution_add_part(gain, index, &part), 0);
	}
}

static void differences_describe_each_interval_and_add_up(void **state)
{
	for (int round = 0; round < 60; round++) {
		struct distribution growing = { 0 }, total = { 0 };
		struct latency_part seen[PARTS] = { 0 };
		size_t count = draw_samples();

		for (size_t from = 0, to; from < count; from = to) {
			struct distribution gain = { 0 };

			to = from + 1 + random_below(count - from);
			add_all(&growing, from, to, no_scale);
			take_all(&growing, seen, &gain);
			assert_describes(&gain, samples + from, to - from, 0.03);
			assert_int_equal(distribution_merge(&total, &gain), 0);
			distribution_clear(&gain);
		}
		assert_describes(&total, samples, count, 0);
		distribution_clear(&growing);
		distribution_clear(&total);
	}
}

static void an_estimated_greatest_is_not_under_the_mean(void **state)
{
	static const u64 lengths[] = { 2950000, 3010000, 3007659, 3007660 };
	struct latency_part now = { 0 }, seen = { 0 }, gain;
	u32 octave = octave_of(lengths[0]);

	for (size_t i = 0; i < 4; i++) {
		latency_add(&now, bucket_of(lengths[i], octave), (struct sample){ lengths[i] },
			    false);
		if (i % 2)
			gain = latency_take(&now, &seen, octave);
	}
	assert_int_equal(gain.max_ns, 3007660);
}

static void calls_of_months_overflow_nothing(void **state)
{
	struct distribution distribution = { 0 };

	for (size_t i = 0; i < 100; i++)
		samples[i] = 2000 * HOUR_NS + random_below(1ULL << 40) * 4099;
	add_all(&distribution, 0, 100, no_scale);
	assert_describes(&distribution, samples, 100, 0);
	distribution_clear(&distribution);
}

static void linear_counts_are_exact(void **state)
{
	static struct bucket buckets[MAX_BUCKETS];
	struct distribution distribution = { 0 };
	size_t count, all = 0;

	for (size_t i = 0; i < SAMPLES; i++)
		samples[i] = 500 * random_below(220) + random_below(2) * 499;
	add_all(&distribution, 0, SAMPLES, scale);
	count = distribution_linear(&distribution, scale, buckets);
	for (size_t at = 0; at < count; at++) {
		size_t within = 0;

		for (size_t i = 0; i < SAMPLES; i++)
			within += samples[i] >= buckets[at].low_ns &&
				  samples[i] < buckets[at].high_ns;
		assert_int_equal(buckets[at].count, within);
		all += within;
	}
	assert_int_equal(all, SAMPLES);
	assert_int_equal(buckets[0].high_ns, scale.min_ns);
	assert_int_equal(buckets[count - 2].high_ns - buckets[count - 2].low_ns, 500);
	assert_int_equal(buckets[count - 1].low_ns, scale.max_ns);
	distribution_clear(&distribution);
}

UNIT_MAIN(cmocka_unit_test(buckets_tile_every_length),
	  cmocka_unit_test(merged_halves_describe_the_whole),
	  cmocka_unit_test(differences_describe_each_interval_and_add_up),
	  cmocka_unit_test(an_estimated_greatest_is_not_under_the_mean),
	  cmocka_unit_test(calls_of_months_overflow_nothing),
	  cmocka_unit_test(linear_counts_are_exact))

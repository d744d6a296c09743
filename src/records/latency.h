/* SPDX-License-Identifier: MIT */
/* The fields that describe a latency distribution. A record type has them at most once. */
#pragma once

#include "records/record.h"

/* The position of each of DISTRIBUTION_FIELDS, counted from the first. */
enum latency_field {
	LATENCY_COUNT,
	LATENCY_TOTAL,
	LATENCY_MEAN,
	LATENCY_MIN,
	LATENCY_MAX,
	LATENCY_STDEV,
	LATENCY_P50, /* and the other three percentiles */
	LATENCY_BUCKETS = LATENCY_P50 + 4,
	LATENCY_LINEAR,
	DISTRIBUTION_COUNT,
};

// clang-format off
#define DERIVED_FIELD(id) { id, FIELD_NUMBER, ROLE_DERIVED }
#define DISTRIBUTION_FIELDS \
	{ F_count, FIELD_NUMBER, ROLE_SAMPLES }, SUM_FIELD(F_total_ns), DERIVED_FIELD(F_mean_ns), \
	{ F_min_ns, FIELD_NUMBER, ROLE_MIN }, { F_max_ns, FIELD_NUMBER, ROLE_MAX }, \
	DERIVED_FIELD(F_stdev_ns), DERIVED_FIELD(F_p50_ns), DERIVED_FIELD(F_p90_ns), \
	DERIVED_FIELD(F_p99_ns), DERIVED_FIELD(F_p999_ns), { F_buckets, FIELD_BUCKETS, ROLE_SUM }, \
	{ F_linear_buckets, FIELD_BUCKETS, ROLE_SUM }
// clang-format on

_Static_assert(sizeof((struct field[]){ DISTRIBUTION_FIELDS }) ==
		       DISTRIBUTION_COUNT * sizeof(struct field),
	       "enum latency_field is out of step");

/*
 * Fills all of DISTRIBUTION_FIELDS but the linear buckets, starting at @values. The mean, extremes,
 * deviation and percentiles of an empty distribution are null.
 */
static inline void fill_latency(struct value *values, const struct latency_summary *summary)
{
	static const unsigned int per_mille[] = { 500, 900, 990, 999 };
	u64 count = summary->count;

	values[LATENCY_COUNT] = value_number(count);
	values[LATENCY_TOTAL] = value_number(summary->total_ns);
	values[LATENCY_MEAN] = value_if(count, count ? (summary->total_ns + count / 2) / count : 0);
	values[LATENCY_MIN] = value_if(count, summary->min_ns);
	values[LATENCY_MAX] = value_if(count, summary->max_ns);
	values[LATENCY_STDEV] = value_if(count, summary->stdev_ns);
	for (size_t i = 0; i < ARRAY_SIZE(per_mille); i++)
		values[LATENCY_P50 + i] = value_if(count, latency_quantile(summary, per_mille[i]));
	values[LATENCY_BUCKETS] = value_buckets(summary->buckets, summary->bucket_count);
}

/* SPDX-License-Identifier: MIT */
/* Works out how long a service's requests waited for one peer. */
#pragma once

#include "diagnosis/service.h"

/* @calls is a `peer` record of the service's name. Sets *@kind unless it returns 0. */
u64 peer_time(const struct service *service, const struct record *calls, u64 timeframe_ns,
	      enum wait_kind *kind);

/* An estimate of the sum of the lengths in @bucket. */
static inline u64 bucket_time_ns(const struct bucket *bucket)
{
	return mul_div(bucket->low_ns / 2 + bucket->high_ns / 2, bucket->count, 1);
}

// SPDX-License-Identifier: MIT
#include "diagnosis/long_polls.h"

#include "account/turn.h"
#include "diagnosis/peer_time.h"

#define POSSIBLE_POLL_NS NS_PER_S
#define TIMEOUT_UNIT_NS (500 * NS_PER_MS) /* the shortest in common use, which is Kafka's */
#define TIMER_DELAY_NS (25 * NS_PER_MS)	  /* or a fiftieth of the timeout, if that is more */

struct portion {
	u64 count, ns;
};

/* The requests in the buckets that end after @from_ns, and no later than @to_ns. */
static struct portion portion_between(const struct service *service, u64 from_ns, u64 to_ns)
{
	const struct value *buckets = record_get(&service->requests, F_buckets);
	struct portion portion = { 0 };

	for (size_t i = 0; i < buckets->number; i++) {
		const struct bucket *bucket = &buckets->buckets[i];

		if (bucket->high_ns > from_ns && bucket->high_ns <= to_ns) {
			portion.count += bucket->count;
			portion.ns += bucket_time_ns(bucket);
		}
	}
	return portion;
}

static struct portion portion_from(const struct service *service, u64 from_ns)
{
	return portion_between(service, from_ns, service->longest_ns);
}

static bool answers_most_at_once(const struct service *service)
{
	return record_number(&service->requests, F_p50_ns) < POSSIBLE_POLL_NS / 10;
}

/* Only an event loop can afford to hold requests for so long while it answers most much sooner. */
void leave_out_long_polls(struct service *service)
{
	struct portion polls = portion_between(service, LONG_POLL_NS, UINT64_MAX);

	if (service->has_budget || record_number(&service->requests, F_p50_ns) >= POSSIBLE_POLL_NS)
		return;
	service->longest_ns = LONG_POLL_NS;
	if (!polls.count)
		return;
	service->count = sat_sub(service->count, polls.count);
	service->ns = min_u64(service->ns, portion_from(service, 0).ns);
	service->queued_ns = min_u64(service->queued_ns, service->ns);
	service->served_ns = service->ns - service->queued_ns;
	service->unexplained_ns = min_u64(service->unexplained_ns, service->served_ns);
}

/* A request's time in the queue is not a part of a poll. */
static u64 served_from(const struct service *service, u64 from_ns)
{
	return mul_div(portion_from(service, from_ns).ns, service->served_ns,
		       max_u64(service->ns, 1));
}

u64 possible_polls_ns(const struct service *service)
{
	return served_from(service, POSSIBLE_POLL_NS);
}

/* Whether the longest request ended just after a round time, and a quarter of the long ones too. */
static bool reaches_timeout(const struct service *service)
{
	u64 max_ns = record_number(&service->requests, F_max_ns);
	u64 timeout_ns = (max_ns + NS_PER_MS) / TIMEOUT_UNIT_NS * TIMEOUT_UNIT_NS;

	return timeout_ns && max_ns <= timeout_ns + max_u64(TIMER_DELAY_NS, timeout_ns / 50) &&
	       4 * portion_from(service, timeout_ns - NS_PER_MS).count >=
		       portion_from(service, TIMEOUT_UNIT_NS - NS_PER_MS).count;
}

u64 likely_polls_ns(const struct service *service)
{
	if (reaches_timeout(service))
		return served_from(service, TIMEOUT_UNIT_NS - NS_PER_MS);
	return answers_most_at_once(service) ? possible_polls_ns(service) : 0;
}

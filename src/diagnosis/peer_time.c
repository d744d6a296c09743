// SPDX-License-Identifier: MIT
#include "diagnosis/peer_time.h"

/* Serving threads show a stall by sleeping for one of this many parts of the timeframe. */
#define STALL_PARTS 4
#define CLOCK_SLACK_NS (20 * NS_PER_MS) /* TCP stamps its traffic in jiffies */
#define JUST_AFTER_NS NS_PER_S

/* Waits of about one length. */
struct waits {
	u64 each_ns;
	u64 ns;
};

static struct waits waits_of(u64 ns, u64 count)
{
	return count ? (struct waits){ ns / count, ns } : (struct waits){ 0 };
}

/* The time of the requests that are long enough to contain a wait of @each_ns. */
static u64 room_for(const struct service *service, u64 each_ns)
{
	const struct value *buckets = record_get(&service->requests, F_buckets);
	u64 ns = 0;

	for (size_t i = 0; i < buckets->number; i++) {
		const struct bucket *bucket = &buckets->buckets[i];

		if (bucket->high_ns > each_ns && bucket->high_ns <= service->longest_ns)
			ns += mul_div(bucket->high_ns, bucket->count, 1);
	}
	return ns;
}

/* Adds to @fitted_ns as much of @waits as the requests have room for. */
static u64 fit(const struct service *service, u64 fitted_ns, struct waits waits)
{
	return fitted_ns + min_u64(waits.ns, sat_sub(room_for(service, waits.each_ns), fitted_ns));
}

/* A histogram's buckets give its time only roughly, so they are scaled to its exact sum. */
static u64 fit_answered(const struct service *service, const struct record *calls)
{
	const struct value *buckets = record_get(calls, F_buckets);
	u64 total_ns = record_number(calls, F_total_ns), rough_ns = 0, ns = 0;

	for (size_t i = 0; i < buckets->number; i++)
		rough_ns += bucket_time_ns(&buckets->buckets[i]);
	for (size_t i = buckets->number; i--;) {
		const struct bucket *bucket = &buckets->buckets[i];

		ns = fit(service, ns,
			 (struct waits){ bucket->low_ns,
					 mul_div(bucket_time_ns(bucket), total_ns, rough_ns) });
	}
	return ns;
}

/*
 * Only TCP times its connects and its unanswered calls. Elsewhere they took the sleep that no
 * answer accounts for. An event loop sleeps on many at once, but each lasted until a timeout, and
 * so at least as long as a call that is still open.
 */
static struct waits untimed_waits(const struct record *calls)
{
	u64 unanswered = record_number(calls, F_unanswered);
	u64 ns = sat_sub(record_number(calls, F_waited_ns), record_number(calls, F_total_ns));

	if (record_has(calls, F_connect_ns))
		return (struct waits){ 0 };
	/* A resolver sends two questions as one call, and may wait for an answer that was lost. */
	if (!unanswered)
		return waits_of(ns, record_number(calls, is_udp(calls) ? F_count : F_connects));
	if (ns && !strcmp(record_text(calls, F_protocol), "unix"))
		ns = max_u64(ns, mul_div(record_number(calls, F_open_max_ns), unanswered, 1));
	/* Some of that time is in the calls that are still open. */
	return waits_of(ns, unanswered + record_number(calls, F_open));
}

/* One answer that outlasts every request is a subscription, and the sum may be all its own. */
static struct waits transfer_waits(const struct service *service, const struct record *calls)
{
	if (!room_for(service, record_number(calls, F_transfer_max_ns)))
		return (struct waits){ 0 };
	return waits_of(record_number(calls, F_transfer_ns), record_number(calls, F_count));
}

/*
 * The most of the calls' time that can have been inside requests. A call is no part of a shorter
 * request, so a long poll or a subscription beside fast requests does not count.
 */
static u64 fitting_ns(const struct service *service, const struct record *calls)
{
	const struct waits others[] = {
		transfer_waits(service, calls),
		waits_of(record_number(calls, F_connect_ns), record_number(calls, F_connects)),
		waits_of(record_number(calls, F_unanswered_ns), record_number(calls, F_unanswered)),
		untimed_waits(calls),
	};
	u64 ns = fit_answered(service, calls);

	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		ns += fit(service, 0, others[i]);
	return min_u64(ns, service->unexplained_ns);
}

/*
 * A thread that read its request before the run is not known to serve it. But then its call began
 * just after that request, and neither has ended.
 */
static bool hung_before_run(const struct service *service, const struct record *calls,
			    u64 timeframe_ns)
{
	u64 request_ns = record_number(&service->requests, F_open_max_ns);
	u64 call_ns = record_number(calls, F_open_max_ns);

	return !service->count && !record_number(calls, F_count) && call_ns >= timeframe_ns &&
	       call_ns <= request_ns + CLOCK_SLACK_NS && request_ns <= call_ns + JUST_AFTER_NS;
}

/*
 * The age of the oldest open call, if a request can be waiting for it. One that is older than every
 * request is in the background, unless the client of its request has given up.
 */
static u64 open_for_request_ns(const struct service *service, const struct record *calls)
{
	u64 ns = record_number(calls, F_open_max_ns);

	if (is_udp(calls) && !record_number(calls, F_waited_ns))
		return 0;
	if (record_number(&service->requests, F_unanswered))
		return ns;
	return ns <= record_number(&service->requests, F_open_max_ns) + CLOCK_SLACK_NS ? ns : 0;
}

/* The time of the calls that got no answer, if the service answers nobody either. */
static u64 stalled_ns(const struct service *service, const struct record *calls, u64 timeframe_ns)
{
	enum field_id slept =
		hung_before_run(service, calls, timeframe_ns) ? F_waited_ns : F_in_request_ns;
	u64 slept_ns = sat_sub(record_number(calls, slept), service->callers.slept_ns);
	u64 ns =
		max_u64(open_for_request_ns(service, calls), record_number(calls, F_unanswered_ns));
	bool is_in_open =
		record_number(&service->requests, F_open) && !service->callers.lack_budget;
	bool threads_wait = is_in_open && slept_ns >= timeframe_ns / STALL_PARTS;

	if (!service->is_stalled && !threads_wait)
		return 0;
	ns = max_u64(ns, slept_ns);
	return ns >= LEAST_STALL_NS ? ns : 0;
}

u64 peer_time(const struct service *service, const struct record *calls, u64 timeframe_ns,
	      enum wait_kind *kind)
{
	u64 slept_ns = min_u64(record_number(calls, F_in_request_ns), service->slept_on_peers_ns);
	u64 stall_ns = stalled_ns(service, calls, timeframe_ns), ns = fitting_ns(service, calls);

	*kind = WAIT_FITS;
	if (stall_ns > service->served_ns) {
		*kind = WAIT_STALLED;
		return stall_ns;
	}
	/*
	 * The threads' sleep is exact if it is about as long as what fits. An event loop's can be
	 * far longer, for a call that is in the background. A reply with a late body makes it
	 * shorter.
	 */
	if (service->has_budget && slept_ns / 2 <= ns && ns / 2 <= slept_ns) {
		*kind = WAIT_IN_REQUESTS;
		return min_u64(slept_ns, service->served_ns);
	}
	return ns;
}

/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Reads how long a task's run queue has been throttled by a CPU quota. Cgroup v1 and v2 share this
 * part of the scheduler, and a queue's clocks include the throttling of its ancestors.
 */
#pragma once

#include "account/budget.h"
#include "bpf/kernel/tables.bpf.h"

#define LEAST_FAIR_PRIORITY 100 /* a quota does not apply to real-time tasks */
#define KNOWN_QUEUES 1024

/* Before Linux 6.18 the kernel does not keep when a throttling ended, so that is worked out. */
struct known_queue {
	u64 closed_ns; /* the length of all its throttlings that have ended */
	u64 latest_ns; /* that of the latest one */
	u64 queue;
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, KNOWN_QUEUES);
	__type(key, u32);
	__type(value, struct known_queue);
} known_queues SEC(".maps");

/* The length of a queue's latest throttling that has ended, if it was seen before that began. */
__noinline u64 latest_throttling_ns(u64 queue, u64 closed_ns)
{
	u32 place = hash_below(queue, KNOWN_QUEUES);
	struct known_queue *known = bpf_map_lookup_elem(&known_queues, &place);

	if (!known)
		return 0;
	if (known->queue != queue)
		*known = (struct known_queue){ .queue = queue };
	if (known->closed_ns != closed_ns)
		known->latest_ns = closed_ns - known->closed_ns;
	known->closed_ns = closed_ns;
	return known->latest_ns;
}

/* From Linux 6.18 each task is taken off a throttled queue as it returns to user space. */
static __always_inline void read_task_throttling(const struct cfs_rq *queue, u64 stale_ns,
						 struct quota_reading *reading)
{
	u64 began = queue->throttled_clock_self;

	reading->total_ns = queue->throttled_clock_self_time;
	if (likely(!began))
		return;
	reading->throttled = true;
	reading->began_ago = sat_sub(queue->rq->clock + stale_ns, began);
	reading->total_ns += reading->began_ago;
}

/* Earlier kernels stop the whole queue, and time that on the clock of their load tracking. */
static __always_inline void read_queue_throttling(const struct cfs_rq *queue, u64 stale_ns,
						  struct quota_reading *reading)
{
	const struct rq *rq = queue->rq;
	u64 latest_ns;

	reading->total_ns = queue->throttled_clock_pelt_time;
	if (likely(!(reading->total_ns | queue->throttle_count)))
		return;
	latest_ns = latest_throttling_ns(address_of(queue), reading->total_ns);
	reading->began_ago = sat_sub(rq->clock_pelt - rq->lost_idle_time + stale_ns,
				     queue->throttled_clock_pelt);
	reading->throttled = queue->throttle_count;
	if (reading->throttled)
		reading->total_ns += reading->began_ago;
	else
		reading->ended_ago = sat_sub(reading->began_ago, latest_ns);
}

/* @stale_ns is how far the clock of @task's CPU is behind the time that the reading is for. */
static __always_inline struct quota_reading quota_read(const struct task_struct *task, u64 stale_ns)
{
	const struct cfs_rq *queue = task->se.cfs_rq;
	struct quota_reading reading = { .queue = hash_below(address_of(queue), 1 << 16) };

	if (!bpf_core_field_exists(queue->throttled_clock_pelt_time))
		return reading;
	if (bpf_core_field_exists(task->throttled))
		read_task_throttling(queue, stale_ns, &reading);
	else
		read_queue_throttling(queue, stale_ns, &reading);
	return reading;
}

static __always_inline bool quota_applies(const struct task_struct *task)
{
	return task->prio >= LEAST_FAIR_PRIORITY;
}

/* SPDX-License-Identifier: MIT */
/*
 * Follows who runs on each CPU. It charges members' slices by the rules of account/cpu.h, and feeds
 * the thread state machine. Every function that returns an int returns 0 or -ENOMEM.
 */
#pragma once

#include "tracefs/tracker.h"

/*
 * Call this for each trace record, before its handler. A record names the task that was running,
 * which reveals the switches that the kernel did not record.
 */
int slices_observe(struct tracker *tracker, u32 cpu, u32 tid, u64 time);

/* The scheduler has reported that @task ran for @ns up to @time, without a break. */
int slices_take_runtime(struct tracker *tracker, struct task *task, u64 ns, u64 time);

/* @task gets a CPU. */
int slices_switch_in(struct tracker *tracker, struct task *task, u32 cpu, u64 time);

/* Ends the slice of a running @task. The caller then feeds ON_PREEMPTION or ON_SLEEP. */
int slices_switch_out(struct tracker *tracker, struct task *task, bool preempted, u64 time);

/* Feeds an event to the state machine of a member's task, and charges any wait that it ends. */
int slices_feed(struct tracker *tracker, struct task *task, enum sched_kind kind, u32 cpu,
		u64 time);

/* An interrupt begins or ends on @cpu. */
int slices_interrupt(struct tracker *tracker, u32 cpu, enum cpu_edge edge, enum cpu_context context,
		     u64 time);

/* These start and stop following a task whose process joins or leaves the target. */
int slices_follow(struct tracker *tracker, struct task *task, u64 time);
int slices_unfollow(struct tracker *tracker, struct task *task, u64 time);

/* Charges every open slice and wait up to @time. */
int slices_end_interval(struct tracker *tracker, u64 time);

/* Some of @cpu's trace records from before @until were lost. */
int slices_gap(struct tracker *tracker, u32 cpu, u64 until);

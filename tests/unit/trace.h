/* SPDX-License-Identifier: MIT */
/* A made-up machine for the ftrace tracker: its trace records are written by the test. */
#pragma once

#include <string.h>

#include "tracefs/exits.h"
#include "tracefs/frames.h"
#include "tracefs/lifecycle.h"
#include "tracefs/members.h"
#include "tracefs/scheduler.h"
#include "tracefs/slices.h"
#include "tracefs/tasks.h"
#include "unit.h"

#define CPUS 3
#define MEMBER 7 /* the PID of the target */
#define IDLE 0
#define TICK_NS 4000

/* sched_switch's prev_state */
#define PREEMPTED 0
#define ASLEEP 1
#define DEAD 0x10

static struct target target = { .proc = -1, .rule = { .kind = TARGET_PID, .follow = true } };
static struct config config = { .target = &target };
static struct ledger ledger;
static const struct results results = { .ledger = &ledger };
static struct tracker tracker;

/* Adds a process of one thread that was there before the trace began. */
static inline struct task *add_process(u32 pid, bool member)
{
	struct thread_group *group = group_add(&tracker, pid, (struct identity){ 0 });
	struct task *task = task_add(&tracker, group, pid, comm_of("made-up"));

	if (member)
		assert_int_equal(group_join(&tracker, group, 0), 0);
	return task;
}

/* The run starts at time 0, with MEMBER asleep and every CPU idle. */
static inline int start_tracing(void **state)
{
	ledger = (struct ledger){ 0 };
	assert_int_equal(tracker_init(&tracker, &config, &results, CPUS), 0);
	tracker.tick_ns = TICK_NS;
	assert_int_equal(tracker_add_view(&tracker, VIEW_BLAME, &blame_trace_view), 0);
	assert_int_equal(tracker_add_view(&tracker, VIEW_CHAIN, &chain_trace_view), 0);
	add_process(MEMBER, true);
	assert_int_equal(members_start(&tracker, 0), 0);
	for (u32 cpu = 0; cpu < CPUS; cpu++)
		assert_int_equal(slices_observe(&tracker, cpu, IDLE, 1), 0);
	return 0;
}

static inline int stop_tracing(void **state)
{
	frames_forget(&tracker, 0);
	tasks_clear(&tracker);
	tracker_release(&tracker);
	ledger_clear(&ledger);
	return 0;
}

#define TRACED(test) cmocka_unit_test_setup_teardown(test, start_tracing, stop_tracing)

/* Where and when a record is written, and which task is running there. */
struct site {
	u32 cpu;
	u32 tid;
	u64 time;
};

/* @values are the fields that the event's spec names. A text field with the value 0 is empty. */
static inline void trace(const struct event_spec *spec, const char *name, struct site at,
			 const u64 values[SPEC_FIELDS])
{
	struct trace_record record = { .time = at.time,
				       .cpu = at.cpu,
				       .data = (const u8 *)values,
				       .size = SPEC_FIELDS * sizeof(u64) };
	struct tep_format_field fields[SPEC_FIELDS];
	struct event_format format;

	while (strcmp(spec->name, name) != 0)
		spec++;
	format.spec = *spec;
	for (int i = 0; i < SPEC_FIELDS; i++) {
		fields[i] = (struct tep_format_field){ .offset = 8 * i, .size = 8 };
		format.fields[i] = &fields[i];
	}
	assert_int_equal(slices_observe(&tracker, at.cpu, at.tid, at.time), 0);
	assert_int_equal(spec->handle(&tracker, &(struct trace_event){ &record, &format, at.tid }),
			 0);
}

#define AT(cpu, tid, time) ((struct site){ cpu, tid, time })
#define TRACE(specs, name, at, ...) trace(specs, name, at, (const u64[SPEC_FIELDS]){ __VA_ARGS__ })

static inline void switches(struct site at, u64 prev_state, u32 next)
{
	TRACE(scheduler_events, "sched_switch", at, next, prev_state);
}

static inline void wakes(struct site at, u32 tid, u32 cpu)
{
	TRACE(scheduler_events, "sched_wakeup", at, tid, cpu);
}

static inline void migrates(struct site at, u32 tid, u32 cpu)
{
	TRACE(scheduler_events, "sched_migrate_task", at, tid, cpu);
}

/* Any record that says nothing but who is running. */
static inline void is_heard(struct site at)
{
	assert_int_equal(slices_observe(&tracker, at.cpu, at.tid, at.time), 0);
}

static inline void end_interval(u64 time)
{
	assert_int_equal(slices_end_interval(&tracker, time), 0);
	assert_int_equal(ledger_rotate(&ledger), 0);
}

static inline struct process *process_of(u32 pid)
{
	return task_find(&tracker, pid)->group->process;
}

/* How long @waiter waited behind the process with the PID @holder, in the closed intervals. */
static inline u64 waited_behind(const struct process *waiter, u32 holder)
{
	const struct aggregate_entry *entry;
	u64 ns = 0;

	vec_for_each(entry, &ledger.aggregates[VIEW_BLAME].entries) {
		if (entry->key.process == waiter && entry->key.peer->who.tgid == holder)
			ns += *entry_sums(entry, true);
	}
	return ns;
}

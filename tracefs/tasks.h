/* SPDX-License-Identifier: MIT */
/* Finds and adds the tracker's tasks and thread groups. tracefs/exits.h removes them. */
#pragma once

#include "tracefs/tracker.h"

struct task *task_find(const struct tracker *tracker, u32 tid);

/* These return NULL if memory ran out. */
struct thread_group *group_add(struct tracker *tracker, u32 tgid, struct identity parent);
struct task *task_add(struct tracker *tracker, struct thread_group *group, u32 tid,
		      union comm comm);

/* Adds a task that /proc shows. The trace record of its birth may still be unread. */
struct task *task_add_listed(struct tracker *tracker, struct thread_group *group, u32 tid,
			     union comm comm);

/* Finds a task, or adds it from what /proc says. */
struct task *task_find_or_add(struct tracker *tracker, u32 tid);

/* The ledger's thread for a member's task. */
struct thread *task_need_thread(const struct tracker *tracker, struct task *task);

/* Sets the process in @key, and the thread too if threads have rows. Returns 0 or -ENOMEM. */
int task_own_key(const struct tracker *tracker, struct task *task, struct aggregate_key *key);

/* ledger_add_sums() for a member's task. */
int task_add_sums(const struct tracker *tracker, struct task *task, enum view_id view,
		  u64 dimension, const u64 sums[BIN_SUMS]);

void task_rename(struct task *task, union comm comm);

/* Lets @task be found under @tid as well. Returns 0 or -ENOMEM. */
int task_index(struct tracker *tracker, struct task *task, u32 tid);

/* Gives @task the id of its main thread, as an exec does. Returns 0 or -ENOMEM. */
int task_take_id(struct tracker *tracker, struct task *task, u32 tid);

/* Takes @task out of every table, and frees it. */
void task_delete(struct tracker *tracker, struct task *task);

void tasks_clear(struct tracker *tracker);

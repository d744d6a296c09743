// SPDX-License-Identifier: MIT
/* --count on ftrace: each hit adds one to a sum for its thread and its probe. */
#include "tracefs/tasks.h"

static int on_point(struct tracker *tracker, struct task *task, u64 cookie, u64 time)
{
	for (u32 index = 0; index < tracker->config->plan.counts.count; index++) {
		struct aggregate_key key = { .process = task->group->process, .dimension = index };

		if (!hit_index(cookie & point_count(index)))
			continue;
		key.thread = task_need_thread(tracker, task);
		if (!key.thread ||
		    aggregate_add(&tracker->ledger->aggregates[VIEW_COUNT], key, &(u64){ 1 }, 1))
			return -ENOMEM;
	}
	return 0;
}

const struct trace_view count_trace_view = { .on_point = on_point };

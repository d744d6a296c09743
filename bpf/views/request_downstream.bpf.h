/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The program that makes members of the peers that bpf/host/request_downstream.c has chosen. */
#pragma once

#include "bpf/abi/sockets.h"
#include "bpf/kernel/lifecycle.bpf.h"

#define MAX_GENERATIONS 64

/* From a listening process to the depth that it and its descendants are to have. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, MAX_CHOSEN_PEERS);
	__type(key, struct identity);
	__type(value, u32);
} chosen_peers SEC(".maps");

/* The depth of the process or of its nearest chosen ancestor, or 0. */
static __noinline u32 chosen_depth(const struct task_struct *task)
{
	for (int i = 0; i < MAX_GENERATIONS && task && task->tgid > 1; i++) {
		struct identity who = { task->group_leader->start_time, task->tgid };
		const u32 *depth = bpf_map_lookup_elem(&chosen_peers, &who);

		if (depth)
			return *depth;
		/* A peer can be procstat's own ancestor. */
		if (who.tgid == state.own_tgid)
			break;
		task = task->real_parent;
	}
	return 0;
}

/* Writes a byte for each process that it adds. */
SEC("?iter/task")
int add_downstream(const struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct core_process *process;
	u64 now = bpf_ktime_get_ns();
	u32 depth;

	if (!task || task->pid != task->tgid)
		return 0;
	process = processes_at(process_find(task));
	depth = is_member(process) ? 0 : chosen_depth(task);
	if (!depth)
		return 0;
	if (process) {
		process_set_depth(process, depth);
		advance_interruptibly(EDGE_NONE);
		rejoin(process, now);
	} else if (process_add_at(task, now, depth) < 0) {
		return 0;
	}
	bpf_seq_write(context->meta->seq, &(u8){ 1 }, 1);
	return 0;
}

/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Reads an exec's path and arguments. The search for names runs here, so that a non-member's
 * arguments never leave the kernel unless they contain one.
 */
#pragma once

#include "bpf/kernel/select.bpf.h"

/* Arguments are read in pieces that overlap by a name's length, so no name is split between two. */
#define PIECE_STRIDE (EXEC_ARGS_SIZE - NAME_SIZE)
#define MAX_REFUSED_ARGS 4096

static __always_inline void read_path(struct scratch *scratch, u64 address)
{
	long size = config.locked_down ? 0 :
					 bpf_probe_read_user_str(scratch->text, EXEC_PATH_SIZE,
								 (const void *)address);

	scratch->event.path_size = size > 0 ? size : 0;
}

/* Copies as much of [@start, @end) as fits to just after the path. Returns the size copied. */
__noinline int read_piece(u64 start, u64 end)
{
	struct scratch *scratch = scratch_at(SCRATCH_EXEC);
	u64 size = end - start, at;

	if (config.locked_down || !scratch || start >= end)
		return 0;
	at = scratch->event.path_size;
	barrier_var(size);
	if (size > EXEC_ARGS_SIZE)
		size = EXEC_ARGS_SIZE;
	if (at > EXEC_PATH_SIZE ||
	    bpf_probe_read_user(scratch->text + at, size, (const void *)start))
		return 0;
	scratch->text[at + size] = '\0';
	return (int)size;
}

/* After an exec the arguments lie in one block, which the kernel has just written. */
__noinline int read_new_args(u64 start, u64 end)
{
	struct scratch *scratch = scratch_at(SCRATCH_EXEC);
	struct core_event *event;

	if (!scratch)
		return 0;
	event = &scratch->event;
	for (u64 done = 0; config.rule.name_count && done < EXEC_SEARCH_SIZE;
	     done += PIECE_STRIDE) {
		int size = read_piece(start + done, end);

		event->name = search_names(SCRATCH_EXEC, event->path_size, size);
		if (event->name || size < EXEC_ARGS_SIZE)
			break;
	}
	if (config.args) {
		event->args_size = read_piece(start, end);
		event->truncated = event->args_size < end - start;
	}
	return 0;
}

struct refused_args {
	struct scratch *scratch;
	u64 list;
	u64 narrow;
};

static long read_refused_arg(u32 index, struct refused_args *args)
{
	struct core_event *event = &args->scratch->event;
	u64 at = event->path_size + event->args_size, address = 0;
	long size;

	if (args->narrow)
		bpf_probe_read_user(&address, 4, (const void *)(args->list + 4ULL * index));
	else
		bpf_probe_read_user(&address, 8, (const void *)(args->list + 8ULL * index));
	if (!address) {
		event->truncated = false;
		return 1;
	}
	if (at > TEXT_SIZE - EXEC_PATH_SIZE)
		return 1;
	size = bpf_probe_read_user_str(args->scratch->text + at, EXEC_PATH_SIZE,
				       (const void *)address);
	if (size <= 0)
		return 1;
	event->args_size += size;
	return size == EXEC_PATH_SIZE;
}

/* After a failed exec the arguments are still a list of pointers, to pages that may be absent. */
__noinline int read_refused_args(u64 list, u64 narrow)
{
	struct refused_args args = { scratch_at(SCRATCH_FAILED), list, narrow };
	struct core_event *event;

	if (!args.scratch || !(config.args || config.rule.name_count))
		return 0;
	event = &args.scratch->event;
	event->truncated = true;
	bpf_loop(MAX_REFUSED_ARGS, read_refused_arg, &args, 0);
	event->name = search_names(SCRATCH_FAILED, event->path_size, event->args_size);
	if (!config.args)
		event->args_size = 0;
	return 0;
}

static __always_inline void send_exec(struct scratch *scratch)
{
	u64 size;

	/* --args is for the target, and for an exec that mentions one of its names. */
	if (!scratch->event.name && task_is_downstream(current_task()))
		scratch->event.args_size = scratch->event.truncated = 0;
	size = scratch->event.path_size + scratch->event.args_size;
	barrier_var(size);
	if (size <= TEXT_SIZE && (!scratch->event.mention || scratch->event.name))
		send(&scratch->event, sizeof(scratch->event) + size);
}

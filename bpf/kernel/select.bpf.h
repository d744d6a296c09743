/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Tests whether the target selects a process by name or by cgroup, and searches text for names. */
#pragma once

#include "bpf/kernel/tasks.bpf.h"

#define TEXT_SIZE (EXEC_PATH_SIZE + EXEC_ARGS_SIZE)
#define MAX_CGROUP_DEPTH 64

struct scratch {
	struct core_event event;
	char text[TEXT_SIZE + NAME_SIZE]; /* padded, so a comparison can start anywhere */
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__type(key, u32);
	__type(value, struct scratch);
} scratches SEC(".maps");

static __always_inline struct scratch *scratch_at(u32 which)
{
	return bpf_map_lookup_elem(&scratches, &which);
}

/* If name number @index is at @offset in scratch buffer @which, returns its length. Else 0. */
__noinline int name_at(u32 which, u64 offset, u64 index)
{
	const struct scratch *scratch = scratch_at(which);

	if (!scratch || offset >= TEXT_SIZE || index >= MAX_NAMES)
		return 0;
	for (u32 i = 0; i < NAME_SIZE && i <= config.longest_name; i++) {
		char wanted = config.rule.names[index][i];

		if (!wanted)
			return (int)i;
		if (scratch->text[offset + i] != wanted)
			break;
	}
	return 0;
}

/* Returns 1 + the index of the first name in the bit set @names that is at @offset, or 0. */
__noinline int first_name_at(u32 which, u64 offset, u32 names)
{
	for (u32 i = 0; i < MAX_NAMES && i < config.rule.name_count; i++)
		if (names & (1U << i) && name_at(which, offset, i))
			return (int)i + 1;
	return 0;
}

struct search {
	const struct scratch *scratch;
	u32 which;
	u32 start;
	u32 found;
};

static long search_at(u32 index, struct search *search)
{
	u64 offset = search->start + index;
	u32 names;

	if (offset >= TEXT_SIZE)
		return 1;
	names = config.names_starting_with[(u8)search->scratch->text[offset]];
	if (!names)
		return 0;
	search->found = first_name_at(search->which, offset, names);
	return stop_if((int)search->found);
}

/* Returns 1 + the index of a name that starts in the @size bytes from @start, or 0 for none. */
__noinline int search_names(u32 which, u32 start, u32 size)
{
	struct search search = { scratch_at(which), which, start, 0 };

	if (!search.scratch || !config.rule.name_count)
		return 0;
	bpf_loop(size, search_at, &search, 0);
	return (int)search.found;
}

/*
 * Whether the file that the current task was started from has one of @names. The kernel leaves that
 * path (a script's, not its interpreter's) on the stack, just past the environment.
 */
__noinline int file_has_name(u32 which, u32 names)
{
	struct scratch *scratch = scratch_at(which);
	long size;

	if (config.locked_down || !scratch)
		return 0;
	size = bpf_probe_read_user_str(scratch->text, EXEC_PATH_SIZE,
				       (const void *)current_task()->mm->env_end);
	for (u32 i = 0; i < MAX_NAMES && i < config.rule.name_count; i++) {
		u64 start = size - 1 - config.name_lengths[i];

		if (names & (1U << i) && start < EXEC_PATH_SIZE &&
		    (!start || scratch->text[start - 1] == '/') && name_at(which, start, i))
			return 1;
	}
	return 0;
}

__noinline int names_of(u64 first_word, u64 second_word)
{
	return (int)member_names_of(&config.rule,
				    (union comm){ .words = { first_word, second_word } });
}

/* Whether the target selects the current process, given that its name is @comm. */
static __always_inline bool current_named(union comm comm, enum core_scratch which)
{
	u32 names = names_of(comm.words[0], comm.words[1]);

	return names & ~config.rule.long_names ||
	       (config.rule.long_names && names && file_has_name(which, names));
}

/* The whole machine is like a cgroup that has every process. */
static __noinline bool in_cgroup(const struct task_struct *task)
{
	const struct cgroup_subsys_state *level;

	if (config.rule.kind != TARGET_CGROUP)
		return config.rule.kind == TARGET_ALL;
	level = &task->group_leader->cgroups->dfl_cgrp->self;
	for (int depth = 0; level && depth < MAX_CGROUP_DEPTH; depth++) {
		if (level->cgroup->kn->id == state.cgroup_id)
			return true;
		level = level->parent;
	}
	return false;
}

/* A process that joins other than as a member's child can have sockets that no hook has seen. */
static __always_inline void ask_for_socket_scan(void)
{
	if (config.sockets && !__sync_lock_test_and_set(&state.unscanned, true))
		wake_loader(CORE_SCAN_WANTED);
}

static __noinline void discover_slowly(struct task_struct *task, bool is_current)
{
	union comm comm = task_comm(task->group_leader);
	bool named = is_current ? current_named(comm, SCRATCH_DISCOVER) :
				  names_of(comm.words[0], comm.words[1]) & ~config.rule.long_names;

	if ((named || in_cgroup(task)) && !task->exit_state && !task_in_execve(task) &&
	    process_add(task, bpf_ktime_get_ns()) >= 0)
		ask_for_socket_scan();
}

/*
 * From inside a PID namespace nothing can list the processes outside it, and under lockdown the new
 * name in a rename cannot be read. In those two cases only, a member is discovered when it uses a
 * CPU.
 */
static __always_inline void discover(struct task_struct *task, bool is_current)
{
	if (config.discovers && !maybe_member(task))
		discover_slowly(task, is_current);
}

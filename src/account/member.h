/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The rules that say which processes are members of the target. */
#pragma once

#include "account/types.h"

#define MAX_NAMES 16
#define NAME_SIZE 256	      /* a file name's limit, and its terminator */
#define TRACED_PATH_SIZE 1024 /* the kernel's tracepoints truncate a cgroup's path to this */

enum target_kind {
	TARGET_NAME,
	TARGET_PID,
	TARGET_CGROUP,
	TARGET_COMMAND,
	TARGET_ALL, /* every process but procstat */
};

struct member_rule {
	u32 kind; /* enum target_kind */
	u32 follow;
	/*
	 * With TARGET_NAME the names select processes. With any kind of target they are searched
	 * for in the arguments of execs.
	 */
	u32 name_count;
	u32 long_names; /* a bit for each name that a comm cannot hold whole */
	union comm comms[MAX_NAMES];
	char names[MAX_NAMES][NAME_SIZE];
};

/*
 * Returns a bit for each name that matches @comm. A long name matches only on its first 15 bytes,
 * so the caller must also check the name of the process's file.
 */
BPF_HOST_INLINE u32 member_names_of(const volatile struct member_rule *rule, union comm comm)
{
	u32 names = 0;

	if (rule->kind != TARGET_NAME)
		return 0;
	for (u32 i = 0; i < MAX_NAMES && i < rule->name_count; i++)
		if (!((rule->comms[i].words[0] ^ comm.words[0]) |
		      (rule->comms[i].words[1] ^ comm.words[1])))
			names |= 1U << i;
	return names;
}

/*
 * Whether a new child has one of the names. The child runs its parent's file, so a long name
 * matches only if the parent is a member.
 */
BPF_HOST_INLINE bool member_child_named(const volatile struct member_rule *rule, union comm comm,
					bool parent_member)
{
	return member_names_of(rule, comm) & (parent_member ? ~0U : ~rule->long_names);
}

enum member_change {
	CHANGE_FORK,
	CHANGE_EXEC,
	CHANGE_RENAME,
	CHANGE_CGROUP,
};

/*
 * Whether a process is a member after @change. @member says whether it was before (for a fork:
 * whether its parent is), and @selected whether the target now picks it in its own right.
 */
BPF_HOST_INLINE bool member_after(const volatile struct member_rule *rule,
				  enum member_change change, bool member, bool selected)
{
	bool can_leave = change == CHANGE_FORK ||
			 (change == CHANGE_EXEC && rule->kind == TARGET_NAME) ||
			 (change == CHANGE_CGROUP && rule->kind == TARGET_CGROUP);

	return selected || (member && (rule->follow || !can_leave));
}

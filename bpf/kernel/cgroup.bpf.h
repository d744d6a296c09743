/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Following the target's cgroup by its path, when it is removed and made again with a new id. */
#pragma once

#include "bpf/kernel/select.bpf.h"

struct cgroup_root {
	int hierarchy_id; /* 0 for cgroup v2 */
} __attribute__((preserve_access_index));

struct cgroup___rooted {
	struct cgroup_root *root;
} __attribute__((preserve_access_index));

/*
 * The kernel makes cgroups one at a time, under cgroup_mutex, so one buffer serves every CPU. The
 * second half is padding, which lets the verifier accept a comparison that starts anywhere in the
 * first.
 */
char new_cgroup_path[2 * TRACED_PATH_SIZE] = {};

/* Whether @cgroup is on cgroup v2, and at the target's depth below the top of the target's path. */
static __always_inline bool is_at_target_depth(const struct cgroup *cgroup)
{
	const struct cgroup_subsys_state *level = &cgroup->self;

	if (((const struct cgroup___rooted *)cgroup)->root->hierarchy_id)
		return false;
	for (u32 depth = 0; level && depth < config.cgroup.depth; depth++)
		level = level->parent;
	return level && level->cgroup->kn->id == config.cgroup.top_id;
}

/* Whether the first @length bytes of new_cgroup_path end in the target's path. */
__noinline int ends_in_target_path(u32 length)
{
	u32 start;

	if (length < config.cgroup.length)
		return 0;
	start = masked_index(length - config.cgroup.length, TRACED_PATH_SIZE);
	for (u32 i = 0; i < TRACED_PATH_SIZE && i < config.cgroup.length; i++)
		if (new_cgroup_path[start + i] != config.cgroup.path[i])
			return 0;
	return 1;
}

/* The kernel calls this before any process can enter the new cgroup. */
SEC("tp_btf/cgroup_mkdir")
int on_cgroup_made(const u64 *args)
{
	const struct cgroup *cgroup = (const struct cgroup *)args[0];
	long size = 0;

	if (!is_at_target_depth(cgroup))
		return 0;
	if (!config.locked_down)
		size = bpf_probe_read_kernel_str(new_cgroup_path, TRACED_PATH_SIZE,
						 (const void *)args[1]);
	if (size <= 0 || size >= TRACED_PATH_SIZE) {
		struct core_event event = { .kind = CORE_CGROUP_MADE };

		/* The path is hidden or truncated. A full ring has woken the loader already. */
		bpf_ringbuf_output(&events, &event, sizeof(event), 0);
	} else if (ends_in_target_path(size - 1)) {
		WRITE_ONCE(state.cgroup_id, cgroup->kn->id);
	}
	return 0;
}

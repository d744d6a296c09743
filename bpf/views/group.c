// SPDX-License-Identifier: MIT
/* The BPF programs and maps of the group view. */
#include "bpf/host/core.h"
#include "bpf/views/view.h"
#include "target/target.h"

static int prepare(struct core *core, const struct btf *kernel, const struct config *run,
		   struct error *error)
{
	bpf_program__set_autoload(core->object->progs.group_outer_switch, run->target->nested);
	return 0;
}

const struct bpf_view group_bpf_view = {
	.programs = { { "group_boundary", PROGRAM_AT_BOUNDARY },
		      { "group_exit", PROGRAM_HOOK },
		      { "group_outer_switch", PROGRAM_HOOK },
		      { "group_cgroup_made", PROGRAM_HOOK } },
	.maps = { { "group_placements", MAP_PER_PROCESS }, { "group_traffic", MAP_PER_THREAD } },
	.prepare = prepare,
};

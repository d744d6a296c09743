// SPDX-License-Identifier: MIT
/* The BPF programs and maps of --blame. */
#include "bpf/host/core.h"

static int prepare(struct core *core, const struct btf *kernel, const struct config *run,
		   struct error *error)
{
	core->object->rodata->config.draws_holders = run->blames_groups;
	return 0;
}

const struct bpf_view blame_bpf_view = {
	.prepare = prepare,
	.programs = { { "blame_switch", PROGRAM_EARLY_HOOK },
		      { "blame_wakeup", PROGRAM_HOOK },
		      { "blame_new_task", PROGRAM_HOOK },
		      { "blame_migration", PROGRAM_HOOK },
		      { "blame_start", PROGRAM_AT_START },
		      { "blame_boundary", PROGRAM_AT_BOUNDARY } },
	.maps = { { "span_holders", MAP_PER_THREAD_FOR_SPANS },
		  { "blame_starts", MAP_PER_THREAD },
		  { "blame_histories", MAP_PER_CPU },
		  { "blame_sharings", MAP_AS_DECLARED } },
};

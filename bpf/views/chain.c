// SPDX-License-Identifier: MIT
/* The BPF programs and maps of --chain. */
#include "bpf/views/view.h"

static const struct view_program programs[] = {
	{ "chain_exit", PROGRAM_HOOK, "sched", "sched_process_exit" },
	{ 0 },
};

const struct bpf_view chain_bpf_view = {
	.programs = programs,
	.maps = { { "chain_threads", MAP_PER_THREAD } },
};

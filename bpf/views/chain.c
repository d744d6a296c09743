// SPDX-License-Identifier: MIT
/* The BPF programs and maps of --chain. */
#include "bpf/views/view.h"

const struct bpf_view chain_bpf_view = {
	.programs = { { "chain_exit", PROGRAM_HOOK, "sched", "sched_process_exit" } },
	.maps = { { "stepped_spans", MAP_PER_THREAD } },
};

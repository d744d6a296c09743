// SPDX-License-Identifier: MIT
/* The BPF programs and maps of --wakers. */
#include "bpf/views/view.h"

const struct bpf_view wakers_bpf_view = {
	.programs = { { "wakers_hr_exit", PROGRAM_EARLY_HOOK },
		      { "wakers_wheel_exit", PROGRAM_EARLY_HOOK },
		      { "wakers_hr_entry", PROGRAM_HOOK },
		      { "wakers_wheel_entry", PROGRAM_HOOK },
		      { "wakers_waking", PROGRAM_HOOK },
		      { "wakers_switch", PROGRAM_HOOK },
		      { "wakers_boundary", PROGRAM_AT_BOUNDARY } },
	.maps = { { "wakers_threads", MAP_PER_THREAD }, { "wakers_timers", MAP_PER_CPU } },
};

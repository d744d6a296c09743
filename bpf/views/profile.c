// SPDX-License-Identifier: MIT
/* The BPF programs and maps of --profile. bpf/host/profile_sampler.c drives them. */
#include "bpf/views/view.h"

const struct bpf_view profile_bpf_view = {
	.programs = { { "profile_timer", PROGRAM_BY_HAND },
		      { "profile_off_cpu", PROGRAM_BY_HAND } },
	.maps = { { "profile_threads", MAP_PER_THREAD },
		  { "profile_marks", MAP_BIT_PER_THREAD },
		  { "profile_samples", MAP_SAMPLE_RING } },
};

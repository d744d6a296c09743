// SPDX-License-Identifier: MIT
/* The loader's part of --profile. */
#include "bpf/host/profile_sampler.h"
#include "target/target.h"

/* The ring of samples holds half a second of usual stacks. */
#define RING_BYTES_PER_HZ (10 << 10) /* and CPU */
#define LEAST_RING_BYTES (8 << 20)
#define MOST_RING_BYTES (64 << 20)

static int prepare(struct core *core, const struct btf *kernel, const struct config *run,
		   struct error *error)
{
	u64 ring_bytes = RING_BYTES_PER_HZ * config_rate(run) * core->cpu_count;

	bpf_map__set_max_entries(core->object->maps.profile_samples,
				 slots_for(ring_bytes, LEAST_RING_BYTES, MOST_RING_BYTES));
	bpf_map__set_max_entries(core->object->maps.profile_marks,
				 core->regions[TABLE_THREADS].size / 64);
	return sampler_check_kernel(kernel, run->target->proc, error);
}

const struct bpf_view profile_bpf_view = {
	.programs = { { "profile_timer", PROGRAM_BY_HAND },
		      { "profile_off_cpu", PROGRAM_BY_HAND } },
	.maps = { { "profile_threads", MAP_PER_THREAD },
		  { "profile_marks" },
		  { "profile_captures" },
		  { "profile_samples" } },
	.prepare = prepare,
	.open = sampler_open,
	.poll = sampler_poll,
	.settle = sampler_settle,
	.close = sampler_close,
};

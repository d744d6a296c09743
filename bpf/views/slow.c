// SPDX-License-Identifier: MIT
/* The loader's part of --slow. */
#include "bpf/host/core.h"

static int prepare(struct core *core, const struct btf *kernel, const struct config *run,
		   struct error *error)
{
	core->object->rodata->slow_ns = run->settings.slow_ns;
	return 0;
}

const struct bpf_view slow_bpf_view = { .prepare = prepare };

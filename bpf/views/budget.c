// SPDX-License-Identifier: MIT
/* Attaches the hooks that time memory reclaim. */
#include "bpf/host/core.h"
#include "util/text.h"

/* A kernel that is built without one kind of reclaim lacks its tracepoints. */
static int attach_to(struct core *core, const struct bpf_program *program, const char *kind,
		     const char *edge)
{
	char name[64];
	struct bpf_link *link = bpf_program__attach_raw_tracepoint(
		program, text_format(name, sizeof(name), "%s_%s", kind, edge));

	if (!link)
		return errno == ENOENT ? 0 : -errno;
	if (!vec_push(&core->links, link))
		return 0;
	bpf_link__destroy(link);
	return -ENOMEM;
}

static int attach(struct core *core)
{
	static const char *const kinds[] = { "mm_vmscan_direct_reclaim", "mm_vmscan_memcg_reclaim",
					     "mm_vmscan_node_reclaim", "mm_compaction" };
	int result = 0;

	for (size_t i = 0; !result && i < ARRAY_SIZE(kinds); i++) {
		result = attach_to(core, core->object->progs.reclaim_end, kinds[i], "end");
		if (!result)
			result = attach_to(core, core->object->progs.reclaim_begin, kinds[i],
					   "begin");
	}
	return result;
}

const struct bpf_view budget_bpf_view = {
	.programs = { { "reclaim_begin", PROGRAM_BY_HAND }, { "reclaim_end", PROGRAM_BY_HAND } },
	.maps = { { "reclaim_starts", MAP_PER_THREAD } },
	.attach = attach,
};

// SPDX-License-Identifier: MIT
/* Adding probes to the plan, by their addresses. */
#include <string.h>

#include "symbols/planner.h"

struct probed_file *planner_file_of(struct planner *planner, const struct object *object)
{
	struct probed_file *file = map_get(&planner->files, (uintptr_t)object, 0);

	if (file)
		return file;
	file = plan_add_file(planner->plan, object->fd, object->path,
			     object->library ? FILE_LIBRARY : FILE_PROGRAM);
	return file && !map_put(&planner->files, (uintptr_t)object, 0, file) ? file : NULL;
}

int planner_add_at(struct planner *planner, const struct object *object, u64 address,
		   struct probe probe)
{
	probe.file = planner_file_of(planner, object);
	if (!probe.file)
		return -ENOMEM;
	return object_offset(object, address, true, &probe.offset) ?
		       plan_add_probe(planner->plan, probe) :
		       0;
}

static bool same_text(const char *a, const char *b)
{
	return a == b || (a && b && !strcmp(a, b));
}

/* Two probes on one site fire in no set order, so the newest becomes part of an older one there. */
static void merge_newest(struct probe_plan *plan)
{
	struct probe *newest = plan->probes.items[plan->probes.count - 1], *older;

	vec_for_each(older, &plan->probes) {
		if (older == newest || older->cookie >> 32 != newest->cookie >> 32 ||
		    older->file != newest->file || older->offset != newest->offset ||
		    older->on_return != newest->on_return || !same_text(older->name, newest->name))
			continue;
		older->cookie |= newest->cookie;
		free(plan->probes.items[--plan->probes.count]);
		return;
	}
}

int planner_add_point(struct planner *planner, const struct object *object, u64 address,
		      struct probe probe)
{
	size_t before = planner->plan->probes.count;

	if (object ? planner_add_at(planner, object, address, probe) :
		     plan_add_probe(planner->plan, probe))
		return -ENOMEM;
	if (planner->plan->probes.count > before)
		merge_newest(planner->plan);
	return 0;
}

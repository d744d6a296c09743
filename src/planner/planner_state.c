// SPDX-License-Identifier: MIT
#include "planner/planner_state.h"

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

// SPDX-License-Identifier: MIT
#include "target/quotas.h"

#include <fcntl.h>

#include "util/file.h"

int quotas_find(struct quotas *quotas, int proc, u32 tid, struct quota_watch **watch)
{
	char memberships[MEMBERSHIPS_SIZE], directory[PATH_MAX];
	struct quota_watch *found;

	if (!quotas->hierarchy.controller && hierarchy_find(&quotas->hierarchy, "cpu", proc))
		return -ENOMEM;
	if (file_read(proc, memberships, sizeof(memberships), "%u/cgroup", tid) <= 0 ||
	    !hierarchy_directory(&quotas->hierarchy, memberships, directory))
		return 0;
	found = map_find_or_add(&quotas->cgroups, map_key_of(0, directory), 0, NULL,
				sizeof(*found) + strlen(directory) + 1);
	if (!found)
		return -ENOMEM;
	found->hierarchy = &quotas->hierarchy;
	stpcpy(found->directory, directory);
	*watch = found;
	return 0;
}

void quota_read(struct quota_watch *watch, u64 now)
{
	char directory[PATH_MAX], text[1024];
	u64 throttled = 0;

	stpcpy(directory, watch->directory);
	do {
		const char *field;

		if (file_read(AT_FDCWD, text, sizeof(text), "%s/cpu.stat", directory) <= 0)
			continue;
		field = strstr(text, "\nthrottled_"); /* usec on v2, and time on v1 */
		if (field)
			throttled += strtoull(strchrnul(field, ' '), NULL, 10);
	} while (hierarchy_ascend(watch->hierarchy, directory));
	if (throttled != watch->throttled)
		watch->grew_by = now;
	watch->throttled = throttled;
	watch->read_at = now;
}

void quotas_clear(struct quotas *quotas)
{
	map_clear(&quotas->cgroups, free);
	hierarchy_clear(&quotas->hierarchy);
}

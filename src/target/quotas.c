// SPDX-License-Identifier: MIT
#include "target/quotas.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "util/file.h"
#include "util/text.h"

#define LINE_SIZE (3 * PATH_MAX)

/* Whether the comma-separated @list, which ends at any of @ends, has the cpu controller. */
static bool lists_cpu(const char *list, const char *ends)
{
	const char *end = list + strcspn(list, ends);

	for (const char *at = list; at < end; at = strchrnul(at, ',') + 1)
		if (text_starts(at, "cpu") && (at + 3 == end || at[3] == ','))
			return true;
	return false;
}

/* A controller is in the v2 hierarchy only if no v1 hierarchy has it. */
static int find_mount(struct quotas *quotas, int proc)
{
	char line[LINE_SIZE], root[PATH_MAX] = "", mount[PATH_MAX] = "";
	FILE *mounts = file_open(proc, "self/mountinfo");

	while (mounts && !quotas->on_v1 && fgets(line, sizeof(line), mounts)) {
		quotas->on_v1 =
			strstr(line, " - cgroup ") && lists_cpu(strrchr(line, ' ') + 1, "\n");
		if (quotas->on_v1 || (!*mount && strstr(line, " - cgroup2 ")))
			sscanf(line, "%*s %*s %*s %4095s %4095s", root, mount);
	}
	if (mounts)
		fclose(mounts);
	quotas->root = strdup(strcmp(root, "/") ? root : "");
	quotas->mount = strdup(mount);
	return quotas->root && quotas->mount ? 0 : -ENOMEM;
}

/* Returns the thread's cgroup below the mount, within @line, or NULL. */
static const char *cgroup_of(const struct quotas *quotas, int proc, u32 tid, char line[LINE_SIZE])
{
	FILE *cgroups = file_open(proc, "%u/cgroup", tid);
	char *path = NULL;

	/* Each line is ID:CONTROLLERS:PATH. */
	while (cgroups && !path && fgets(line, LINE_SIZE, cgroups)) {
		char *controllers = strchr(line, ':');

		if (controllers &&
		    (quotas->on_v1 ? lists_cpu(controllers + 1, ":") : text_starts(line, "0::")))
			path = strchr(controllers + 1, ':');
	}
	if (cgroups)
		fclose(cgroups);
	if (!path || !text_starts(++path, quotas->root) || text_starts(path, "/.."))
		return NULL;
	*strchrnul(path, '\n') = '\0';
	return path + strlen(quotas->root);
}

int quotas_find(struct quotas *quotas, int proc, u32 tid, struct quota_watch **watch)
{
	struct quota_watch *found;
	char line[LINE_SIZE];
	const char *path;

	if (!quotas->mount && find_mount(quotas, proc))
		return -ENOMEM;
	path = *quotas->mount ? cgroup_of(quotas, proc, tid, line) : NULL;
	if (!path)
		return 0;
	found = map_find_or_add(&quotas->cgroups, map_key_of(0, path), 0, NULL,
				sizeof(*found) + strlen(quotas->mount) + strlen(path) + 1);
	if (!found)
		return -ENOMEM;
	found->mount_length = strlen(quotas->mount);
	stpcpy(stpcpy(found->path, quotas->mount), strcmp(path, "/") ? path : "");
	*watch = found;
	return 0;
}

void quota_read(struct quota_watch *watch, u64 now)
{
	const char *end = watch->path + strlen(watch->path);
	u64 throttled = 0;

	for (; end && end >= watch->path + watch->mount_length;
	     end = memrchr(watch->path, '/', (size_t)(end - watch->path))) {
		char text[1024];
		const char *field;

		if (file_read(AT_FDCWD, text, sizeof(text), "%.*s/cpu.stat",
			      (int)(end - watch->path), watch->path) <= 0)
			continue;
		field = strstr(text, "\nthrottled_"); /* usec on v2, and time on v1 */
		if (field)
			throttled += strtoull(strchrnul(field, ' '), NULL, 10);
	}
	if (throttled != watch->throttled)
		watch->grew_by = now;
	watch->throttled = throttled;
	watch->read_at = now;
}

void quotas_clear(struct quotas *quotas)
{
	map_clear(&quotas->cgroups, free);
	free(quotas->mount);
	free(quotas->root);
}

// SPDX-License-Identifier: MIT
#include "tracefs/cgroups.h"

#include <string.h>

#include "util/file.h"

#define INITIAL_CGROUP_NAMESPACE 0xEFFFFFFBU /* its inode number, fixed since Linux 4.6 */
#define ROOT_CGROUP_ID 1

static int list(const struct cgroups *cgroups, struct map *pids, struct map *ids)
{
	return cgroup_list(cgroups->target->cgroup, cgroups->target->cgroup_path.text, pids, ids);
}

int cgroups_open(struct cgroups *cgroups, const struct target *target, u32 cpu_count)
{
	struct stat namespace;

	cgroups->target = target;
	cgroups->top_known = target->cgroup_path.top_is_root;
	cgroups->proc_paths_whole = !fstatat(target->proc, "self/ns/cgroup", &namespace, 0) &&
				    namespace.st_ino == INITIAL_CGROUP_NAMESPACE;
	if (list(cgroups, NULL, &cgroups->ids))
		return -ENOMEM;
	return exit_cgroups_open(&cgroups->exits, target->proc, cpu_count);
}

void cgroups_close(struct cgroups *cgroups)
{
	map_clear(&cgroups->ids, NULL);
	map_clear(&cgroups->unplaced, NULL);
	exit_cgroups_close(&cgroups->exits);
}

/*
 * Learns the full path of the top cgroup, which no file gives inside a cgroup namespace. A trace
 * record has a cgroup's id and its full path. If a suffix of that path leads from the top to the
 * cgroup with that id, the rest is the top's path.
 */
static void learn_top(struct cgroups *cgroups, u64 id, const char *path)
{
	const char *rest = path;

	while (cgroup_id_at(cgroups->target->cgroup, rest) != id) {
		if (!*rest)
			return;
		rest = strchrnul(rest + 1, '/');
	}
	snprintf(cgroups->top, sizeof(cgroups->top), "%.*s", (int)(rest - path), path);
	cgroups->top_known = true;
}

static enum cgroup_side side_of_path(const struct cgroups *cgroups, const char *path)
{
	return cgroup_side_of(path, cgroups->top_known ? cgroups->top : NULL,
			      cgroups->target->cgroup_path.text);
}

enum cgroup_side cgroups_place(struct cgroups *cgroups, u64 id, const char *path)
{
	if (path && !cgroups->top_known && strlen(path) < TRACED_PATH_SIZE - 1)
		learn_top(cgroups, id, path);
	if (map_get(&cgroups->ids, id, 0))
		return CGROUP_INSIDE;
	return path ? side_of_path(cgroups, path) : CGROUP_UNKNOWN;
}

int cgroups_made(struct cgroups *cgroups, u64 id, const char *path)
{
	enum cgroup_side side = cgroups_place(cgroups, id, path);

	if (side == CGROUP_OUTSIDE)
		return 0;
	return map_put(side == CGROUP_INSIDE ? &cgroups->ids : &cgroups->unplaced, id, 0, cgroups);
}

void cgroups_removed(struct cgroups *cgroups, u64 id)
{
	map_remove(&cgroups->ids, id, 0);
	map_remove(&cgroups->unplaced, id, 0);
}

/* /proc/PID/cgroup still answers for a process that is exiting, or is a zombie. */
static enum cgroup_side side_in_proc(const struct cgroups *cgroups, u32 pid)
{
	char text[4 * PATH_MAX] = "\n", *path;

	if (!cgroups->proc_paths_whole ||
	    file_read(cgroups->target->proc, text + 1, sizeof(text) - 1, "%u/cgroup", pid) < 0)
		return CGROUP_UNKNOWN;
	path = strstr(text, "\n0::");
	if (!path || strstr(path, " (deleted)\n"))
		return CGROUP_UNKNOWN;
	path += strlen("\n0::");
	path[strcspn(path, "\n")] = '\0';
	return side_of_path(cgroups, path);
}

static int side_in_lists(const struct cgroups *cgroups, u32 pid, enum cgroup_side *side)
{
	struct map pids = { 0 };
	struct proc_entry entry;
	int result = list(cgroups, &pids, NULL);

	if (map_get(&pids, pid, 0))
		*side = CGROUP_INSIDE;
	else if (!proc_read(cgroups->target->proc, (int)pid, (int)pid, &entry) && !entry.exiting)
		*side = CGROUP_OUTSIDE;
	map_clear(&pids, NULL);
	return result;
}

/*
 * Until some controller is first enabled, which systemd does at boot, perf samples the root cgroup
 * for every task. So that answer does not show a process to be outside.
 */
static int side_at_exit(struct cgroups *cgroups, u64 id, enum cgroup_side *side)
{
	/* The cgroup's mkdir record may have been lost, or be still unread. */
	if (!map_get(&cgroups->ids, id, 0) && list(cgroups, NULL, &cgroups->ids))
		return -ENOMEM;
	if (map_get(&cgroups->ids, id, 0))
		*side = CGROUP_INSIDE;
	else if (id != ROOT_CGROUP_ID && !map_get(&cgroups->unplaced, id, 0))
		*side = CGROUP_OUTSIDE;
	return 0;
}

int cgroups_find_process(struct cgroups *cgroups, u32 pid, u64 since, enum cgroup_side *side)
{
	u64 id;

	*side = side_in_proc(cgroups, pid);
	if (*side == CGROUP_UNKNOWN && proc_tgid(cgroups->target->proc, (int)pid) > 0 &&
	    side_in_lists(cgroups, pid, side))
		return -ENOMEM;
	id = *side == CGROUP_UNKNOWN ? exit_cgroups_find(&cgroups->exits, pid, since) : 0;
	return id ? side_at_exit(cgroups, id, side) : 0;
}

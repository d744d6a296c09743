// SPDX-License-Identifier: MIT
#include "target/cgroup.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "util/file.h"

#define REMEDY "give a path as it stands after \"0::\" in /proc/PID/cgroup"

/* -EMEDIUMTYPE for a directory of some other file system. */
static int open_v2(const char *root, const char *path)
{
	char whole[PATH_MAX];
	struct statfs system;
	int dir;

	if (snprintf(whole, sizeof(whole), "%s%s%s", root, *root ? "/" : "", path) >= PATH_MAX)
		return -ENAMETOOLONG;
	dir = open(whole, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (dir < 0)
		return -errno;
	if (!fstatfs(dir, &system) && system.f_type == CGROUP2_SUPER_MAGIC)
		return dir;
	close(dir);
	return -EMEDIUMTYPE;
}

static int open_below_mounts(const char *path)
{
	FILE *mounts = setmntent("/proc/mounts", "re");
	const struct mntent *mount;
	int dir = -ENODEV;

	while (dir < 0 && mounts && (mount = getmntent(mounts)))
		if (!strcmp(mount->mnt_type, "cgroup2"))
			dir = open_v2(mount->mnt_dir, path);
	if (mounts)
		endmntent(mounts);
	return dir;
}

int cgroup_open(const char *path, u64 *id, struct error *error)
{
	int direct = open_v2("", path);
	int dir = direct >= 0 || !*path ? direct : open_below_mounts(path);
	struct stat status;
	char type[32];

	if (dir == -ENODEV)
		return error_set(error, dir, "mount one: mount -t cgroup2 none DIRECTORY",
				 "--cgroup %s: no cgroup v2 hierarchy is mounted", path);
	if (dir < 0 && direct == -EMEDIUMTYPE)
		return error_set(error, direct, REMEDY, "--cgroup %s: not a cgroup v2 directory",
				 path);
	if (dir < 0)
		return error_set(error, direct, REMEDY, "--cgroup %s: %s", path, strerror(-direct));
	file_read(dir, type, sizeof(type), "cgroup.type");
	if (!strcmp(type, "threaded\n") || fstat(dir, &status)) {
		close(dir);
		return error_set(error, -EINVAL,
				 "give the domain cgroup above it, and add --threads",
				 "--cgroup %s: it holds threads, not processes", path);
	}
	*id = status.st_ino;
	return dir;
}

/* A cgroup that goes away meanwhile has no processes. */
static int list_own(int cgroup, struct map *pids)
{
	FILE *file = file_open(cgroup, "cgroup.procs");
	char line[32];
	int result = 0;

	while (!result && file && fgets(line, sizeof(line), file))
		result = map_put(pids, strtoul(line, NULL, 10), 0, pids);
	if (file)
		fclose(file);
	return result;
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the hierarchy, and each level holds a descriptor
int cgroup_list(int cgroup, struct map *pids, struct map *ids)
{
	int result = pids ? list_own(cgroup, pids) : 0;
	DIR *dir = dir_open(cgroup, ".");
	const struct dirent *entry;
	struct stat status;

	if (!result && ids && !fstat(cgroup, &status))
		result = map_put(ids, status.st_ino, 0, ids);
	while (!result && dir && (entry = readdir(dir))) {
		DIR *child;

		if (entry->d_type != DT_DIR || !strcmp(entry->d_name, ".") ||
		    !strcmp(entry->d_name, ".."))
			continue;
		child = dir_open(cgroup, "%s", entry->d_name);
		if (child) {
			result = cgroup_list(dirfd(child), pids, ids);
			closedir(child);
		}
	}
	if (dir)
		closedir(dir);
	return result;
}

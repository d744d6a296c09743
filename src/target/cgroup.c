// SPDX-License-Identifier: MIT
#include "target/cgroup.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "util/file.h"

#define REMEDY "give a path as it stands after \"0::\" in /proc/PID/cgroup"
#define REMEDY_IF_MISSING REMEDY ", and start the unit first if it is stopped"

/* Opens a cgroup v2 directory. Returns -EMEDIUMTYPE if it is on another kind of file system. */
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

static int open_typed(const char *path, struct error *error)
{
	int direct = open_v2("", path);
	int dir = direct >= 0 || !*path ? direct : open_below_mounts(path);
	char type[32];

	if (dir == -ENODEV)
		return error_set(error, dir, "mount one: mount -t cgroup2 none DIRECTORY",
				 "--cgroup %s: no cgroup v2 hierarchy is mounted", path);
	if (dir < 0 && direct == -EMEDIUMTYPE)
		return error_set(error, direct, REMEDY, "--cgroup %s: not a cgroup v2 directory",
				 path);
	if (dir < 0)
		return error_set(error, direct, direct == -ENOENT ? REMEDY_IF_MISSING : REMEDY,
				 "--cgroup %s: %s", path, strerror(-direct));
	file_read(dir, type, sizeof(type), "cgroup.type");
	if (!strcmp(type, "threaded\n")) {
		close(dir);
		return error_set(error, -EINVAL,
				 "give the domain cgroup above it, and add --threads",
				 "--cgroup %s: it holds threads, not processes", path);
	}
	return dir;
}

/* Converts a path that is "" or starts with a slash to a relative one for openat(). */
static const char *relative(const char *path)
{
	return *path ? path + 1 : ".";
}

u64 cgroup_id_at(int top, const char *path)
{
	struct stat status;

	return fstatat(top, relative(path), &status, 0) ? 0 : status.st_ino;
}

static bool is_subdirectory(const struct dirent *entry)
{
	return entry->d_type == DT_DIR && strcmp(entry->d_name, ".") != 0 &&
	       strcmp(entry->d_name, "..") != 0;
}

/* Puts in front of @path the name that @parent has for the cgroup @id. False if that fails. */
static bool prepend_name(struct cgroup_path *path, int parent, u64 id)
{
	DIR *dir = dir_open(parent, ".");
	const struct dirent *entry;
	char longer[PATH_MAX];
	bool done = false;

	if (!dir)
		return false;
	while (!done && (entry = readdir(dir)))
		done = is_subdirectory(entry) && entry->d_ino == id &&
		       snprintf(longer, sizeof(longer), "/%s%s", entry->d_name, path->text) <
			       PATH_MAX;
	closedir(dir);
	if (done) {
		memcpy(path->text, longer, strlen(longer) + 1);
		path->depth++;
	}
	return done;
}

static int open_parent(int dir)
{
	int parent = openat(dir, "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct stat own, above;

	if (parent < 0 ||
	    (!fstat(dir, &own) && !fstat(parent, &above) && own.st_dev == above.st_dev))
		return parent;
	close(parent);
	return -1;
}

/* The path is rebuilt by walking up the directories, as @typed can contain links and dots. */
int cgroup_open(const char *typed, struct cgroup_path *path, struct error *error)
{
	int dir = open_typed(typed, error), parent;

	if (dir < 0)
		return dir;
	*path = (struct cgroup_path){ .top_id = cgroup_id_at(dir, "") };
	while ((parent = open_parent(dir)) >= 0 && prepend_name(path, parent, path->top_id)) {
		close(dir);
		dir = parent;
		path->top_id = cgroup_id_at(dir, "");
	}
	if (parent >= 0)
		close(parent);
	/* Every cgroup but the root has this file. */
	path->top_is_root = faccessat(dir, "cgroup.type", F_OK, 0) != 0;
	return dir;
}

/* Adds the processes directly in @cgroup. One that is removed meanwhile counts as empty. */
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

struct walk {
	cgroup_visitor *visit;
	void *context;
	char path[PATH_MAX]; /* a path that is too long is cut */
};

// NOLINTNEXTLINE(misc-no-recursion): as deep as the hierarchy, and each level holds a descriptor
static int walk_subtree(struct walk *walk, int parent, const char *name)
{
	DIR *dir = dir_open(parent, "%s", name);
	size_t length = strlen(walk->path);
	const struct dirent *entry;
	int result;

	if (!dir)
		return 0;
	result = walk->visit(walk->context, dirfd(dir), walk->path);
	while (!result && (entry = readdir(dir))) {
		if (!is_subdirectory(entry))
			continue;
		snprintf(walk->path + length, sizeof(walk->path) - length, "/%s", entry->d_name);
		result = walk_subtree(walk, dirfd(dir), entry->d_name);
	}
	closedir(dir);
	return result;
}

int cgroup_walk(int parent, const char *name, cgroup_visitor *visit, void *context)
{
	return walk_subtree(&(struct walk){ visit, context }, parent, name);
}

struct listing {
	struct map *pids;
	struct map *ids;
};

static int list_one(void *context, int cgroup, const char *unused)
{
	const struct listing *listing = context;

	if (listing->pids && list_own(cgroup, listing->pids))
		return -ENOMEM;
	return listing->ids ? map_put(listing->ids, cgroup_id_at(cgroup, ""), 0, listing->ids) : 0;
}

int cgroup_list(int top, const char *path, struct map *pids, struct map *ids)
{
	return cgroup_walk(top, relative(path), list_one, &(struct listing){ pids, ids });
}

/* Whether @path is @ancestor, or lies below it. */
static bool is_within(const char *path, const char *ancestor)
{
	size_t length = strlen(ancestor);

	return !strncmp(path, ancestor, length) && (!path[length] || path[length] == '/');
}

enum cgroup_side cgroup_side_of(const char *traced, const char *top, const char *path)
{
	size_t length = strlen(traced);
	bool truncated = length == TRACED_PATH_SIZE - 1;
	char whole[TRACED_PATH_SIZE + PATH_MAX];

	if (!top) {
		for (const char *at = traced; *at; at = strchrnul(at + 1, '/'))
			if (is_within(at, path))
				return CGROUP_UNKNOWN;
		return truncated ? CGROUP_UNKNOWN : CGROUP_OUTSIDE;
	}
	snprintf(whole, sizeof(whole), "%s%s", top, path);
	if (truncated && !strncmp(traced, whole, length))
		return CGROUP_UNKNOWN;
	return is_within(traced, whole) ? CGROUP_INSIDE : CGROUP_OUTSIDE;
}

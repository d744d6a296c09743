// SPDX-License-Identifier: MIT
#include "util/path.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "util/file.h"
#include "util/machine.h"

#define MOST_LINKS 40	  /* as in the kernel */
#define MOST_RESTARTS 256 /* of a walk inside a root: one for each link and each ".." */
#define LOOK (O_PATH | O_CLOEXEC)

/* A walk holds its directory open, so nobody can swap a name that it has already checked. */
struct walk {
	int dir;
	char name[NAME_MAX + 1]; /* the name in `dir` that the walk has reached */
	char rest[PATH_MAX];	 /* what follows that name; empty after the last one */
	bool kernel_follows;	 /* the last name is a link that open() may follow */
};

/* Moves to the directory @fd, which is the result of an open. Returns 0 or a negative errno. */
static int enter(struct walk *walk, int fd)
{
	if (fd < 0)
		return -errno;
	if (walk->dir >= 0)
		close(walk->dir);
	walk->dir = fd;
	return 0;
}

static int finish(const struct walk *walk, int result)
{
	if (walk->dir >= 0)
		close(walk->dir);
	return result;
}

/* Puts @text before the rest of the path. */
static int prepend(struct walk *walk, const char *text)
{
	size_t length = strlen(text), rest = strlen(walk->rest) + 1;

	if (length + rest > sizeof(walk->rest))
		return -ENAMETOOLONG;
	memmove(walk->rest + length, walk->rest, rest);
	memcpy(walk->rest, text, length);
	return 0;
}

/* A path that ends in a slash has "." as its last name. */
static int take_name(struct walk *walk)
{
	const char *name = walk->rest + strspn(walk->rest, "/");
	size_t length = strcspn(name, "/");

	if (length >= sizeof(walk->name))
		return -ENAMETOOLONG;
	snprintf(walk->name, sizeof(walk->name), "%.*s", length ? (int)length : 1,
		 length ? name : ".");
	memmove(walk->rest, name + length, strlen(name + length) + 1);
	return 0;
}

/* Opens the walk's name itself, even if it is a link. Returns a descriptor or a negative errno. */
static int look(const struct walk *walk, struct stat *status)
{
	/* Only O_DIRECTORY triggers an automount. */
	int fd = openat(walk->dir, walk->name, LOOK | O_NOFOLLOW | O_DIRECTORY), result;

	if (fd < 0 && errno == ENOTDIR)
		fd = openat(walk->dir, walk->name, LOOK | O_NOFOLLOW);
	result = fd < 0 || fstat(fd, status) ? -errno : fd;
	if (result < 0 && fd >= 0)
		close(fd);
	return result;
}

/* Puts the text of the symbolic link @link before the rest of the path. */
static int expand(struct walk *walk, int link)
{
	char text[PATH_MAX] = "";

	return readlinkat(link, "", text, sizeof(text) - 1) < 0 ? -errno : prepend(walk, text);
}

static bool may_write_anywhere(void)
{
	return !geteuid() || machine_has_capability(CAP_DAC_OVERRIDE);
}

/* Inside a user namespace, the machine's root shows only as the owner of "/". */
static bool is_trusted(uid_t user)
{
	struct stat top;

	return !user || user == geteuid() || (!stat("/", &top) && user == top.st_uid);
}

/*
 * Whether another user could have given @file its name in the walk's directory: by making it if it
 * is a symbolic link, by moving one there, or with a hard link.
 */
static bool is_foreign_link(const struct walk *walk, const struct stat *file)
{
	bool symbolic = S_ISLNK(file->st_mode), shared;
	struct stat dir;

	if (!may_write_anywhere() || S_ISDIR(file->st_mode))
		return false;
	if (fstat(walk->dir, &dir) || (symbolic && !is_trusted(file->st_uid)))
		return true;
	shared = !is_trusted(dir.st_uid) || dir.st_mode & (S_IWGRP | S_IWOTH);
	if (file->st_nlink > 1)
		return shared;
	/* In a sticky directory such as /tmp, only the owners can move a link. */
	return symbolic && shared && !(is_trusted(dir.st_uid) && dir.st_mode & S_ISVTX);
}

static int follow(struct walk *walk, int link)
{
	struct statfs system;
	int result;

	/* A link such as /proc/self/fd/1 leads to an open file, whatever its text says. */
	if (!may_write_anywhere() ||
	    (!fstatfs(link, &system) && system.f_type == PROC_SUPER_MAGIC)) {
		walk->kernel_follows = !*walk->rest;
		return *walk->rest ? enter(walk, openat(walk->dir, walk->name, LOOK)) : 0;
	}
	result = expand(walk, link);
	return !result && *walk->rest == '/' ? enter(walk, open("/", LOOK)) : result;
}

/* Walks to the last name of @path, which need not exist. Call finish() after a failure too. */
static int walk_to_output(struct walk *walk, const char *path, bool replacing)
{
	int result, links = 0;

	*walk = (struct walk){ .dir = -1 };
	result = *path ? prepend(walk, path) : -ENOENT;
	if (!result)
		result = enter(walk, open(*path == '/' ? "/" : ".", LOOK));
	while (!result && *walk->rest) {
		struct stat status = { 0 };
		int fd;

		result = take_name(walk);
		if (result || (replacing && !*walk->rest))
			break;
		fd = look(walk, &status);
		if (fd < 0)
			return fd == -ENOENT && !*walk->rest ? 0 : fd;
		if (is_foreign_link(walk, &status))
			result = -EFOREIGN_LINK;
		else if (S_ISLNK(status.st_mode))
			result = ++links > MOST_LINKS ? -ELOOP : follow(walk, fd);
		else if (*walk->rest)
			result = enter(walk, fcntl(fd, F_DUPFD_CLOEXEC, 0));
		close(fd);
	}
	return result;
}

int path_check(const char *path, bool replacing)
{
	struct walk walk;

	return finish(&walk, walk_to_output(&walk, path, replacing));
}

/* The name may have changed hands since the walk, so the file that was opened is checked again. */
static int open_existing(const struct walk *walk, int flags)
{
	int fd = openat(walk->dir, walk->name, flags | (walk->kernel_follows ? 0 : O_NOFOLLOW),
			0666);
	struct stat opened, named;

	if (fd < 0 || walk->kernel_follows)
		return fd < 0 ? -errno : fd;
	if (!fstat(fd, &opened) && !fstatat(walk->dir, walk->name, &named, AT_SYMLINK_NOFOLLOW) &&
	    file_is_same(&opened, &named) && !is_foreign_link(walk, &opened) &&
	    !is_foreign_link(walk, &named))
		return fd;
	close(fd);
	return -EFOREIGN_LINK;
}

int path_open_output(const char *path, bool *created)
{
	/* With O_CREAT the kernel applies fs.protected_regular to an existing file. */
	const int flags = O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY;
	struct walk walk;
	int result = walk_to_output(&walk, path, false), fd;

	*created = false;
	if (result)
		return finish(&walk, result);
	fd = openat(walk.dir, walk.name, flags | O_EXCL, 0666);
	*created = fd >= 0;
	if (fd < 0)
		fd = errno == EEXIST ? open_existing(&walk, flags) : -errno;
	return finish(&walk, fd);
}

void path_remove(const char *path)
{
	struct walk walk;

	if (!walk_to_output(&walk, path, false))
		unlinkat(walk.dir, walk.name, 0);
	finish(&walk, 0);
}

static bool write_and_close(int fd, const char *text, size_t size)
{
	ssize_t done = 0;

	for (size_t at = 0; done >= 0 && at < size; at += (size_t)done)
		done = write(fd, text + at, size - at);
	return !close(fd) && done >= 0;
}

/* The draft's name is fixed, so killed runs cannot pile up drafts. It is always a new file. */
static int replace(int dir, const char *name, const char *text, size_t size)
{
	char draft[NAME_MAX + sizeof(DRAFT_SUFFIX)];
	struct stat status;
	int fd, result = 0;

	snprintf(draft, sizeof(draft), "%s" DRAFT_SUFFIX, name);
	if (!fstatat(dir, name, &status, AT_SYMLINK_NOFOLLOW) && !S_ISREG(status.st_mode) &&
	    !S_ISLNK(status.st_mode))
		return S_ISDIR(status.st_mode) ? -EISDIR : -EEXIST;
	unlinkat(dir, draft, 0);
	fd = openat(dir, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	if (fd < 0)
		return -errno;
	if (!write_and_close(fd, text, size) || (text && renameat(dir, draft, dir, name)))
		result = -errno;
	if (result || !text)
		unlinkat(dir, draft, 0);
	return result;
}

int path_replace(const char *path, const char *text, size_t size)
{
	struct walk walk;
	int result = walk_to_output(&walk, path, true);

	return finish(&walk, result ? result : replace(walk.dir, walk.name, text, size));
}

/*
 * Goes down one name from a root. @behind is the path so far, which has no link in it. Returns 0,
 * a negative errno, or 1 if it has rewritten the rest of the path, which starts at the root again.
 * It never opens "..", which leads out of the root if a directory is moved meanwhile.
 */
static int descend_in_root(struct walk *walk, char behind[PATH_MAX])
{
	size_t length = strlen(behind);
	struct stat status = { 0 };
	int result = take_name(walk), fd;

	if (result || !strcmp(walk->name, "."))
		return result;
	if (!strcmp(walk->name, "..")) {
		*(length ? strrchr(behind, '/') : behind) = '\0';
		return prepend(walk, behind) ? -ENAMETOOLONG : 1;
	}
	fd = look(walk, &status);
	if (fd < 0)
		return fd;
	if (!S_ISLNK(status.st_mode)) {
		enter(walk, fd);
		length += (size_t)snprintf(behind + length, PATH_MAX - length, "/%s", walk->name);
		return length < PATH_MAX ? 0 : -ENAMETOOLONG;
	}
	result = expand(walk, fd);
	close(fd);
	if (!result && *walk->rest != '/' && (prepend(walk, "/") || prepend(walk, behind)))
		return -ENAMETOOLONG;
	return result ? result : 1;
}

static int walk_in_root(struct walk *walk, int root, const char *path)
{
	int result = *path ? prepend(walk, path) : -ENOENT;

	for (int restarts = 0; !result && restarts < MOST_RESTARTS; restarts++) {
		char behind[PATH_MAX] = "";

		result = enter(walk, fcntl(root, F_DUPFD_CLOEXEC, 0));
		while (!result && *walk->rest)
			result = descend_in_root(walk, behind);
		if (result <= 0)
			return result;
		result = 0;
	}
	return result ? result : -ELOOP;
}

/* openat2() could do this, but systemd's DynamicUser and older container runtimes refuse it. */
int path_find_in_root(int root, const char *path)
{
	struct walk walk = { .dir = -1 };
	int result = walk_in_root(&walk, root, path);

	if (!result)
		return walk.dir;
	errno = -finish(&walk, result);
	return -1;
}

// SPDX-License-Identifier: MIT
#include "profile/image_file.h"

#include <fcntl.h>
#include <linux/mount.h>
#include <malloc.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "profile/extract.h"
#include "elf/mapped.h"
#include "util/text.h"

/* Every 64-bit process has the same vDSO, so procstat's own serves. Its section headers end it. */
static int open_vdso(void)
{
	const Elf64_Ehdr *file = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	int fd = file ? memfd_create("vdso", MFD_CLOEXEC) : -1;

	if (fd >= 0 && write(fd, file, file->e_shoff + file->e_shnum * sizeof(Elf64_Shdr)) < 0) {
		close(fd);
		return -1;
	}
	return fd;
}

/* On overlayfs a mapping can show another inode than stat() does, so this maps the file to see. */
static bool maps_alike(int proc, int fd, const struct mapping *wanted)
{
	void *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, fd, 0);
	const struct mapping *mapping;
	struct vec mappings = { 0 };
	bool alike = false;

	if (page == MAP_FAILED)
		return false;
	mappings_read(proc, getpid(), &mappings);
	vec_for_each(mapping, &mappings)
		alike |= mapping->start == (uintptr_t)page && mapping->device == wanted->device &&
			 mapping->inode == wanted->inode;
	vec_clear(&mappings, free);
	munmap(page, 1);
	return alike;
}

static bool is_called(int proc, int fd, const char *path)
{
	char link[32], own[PATH_MAX] = "";

	snprintf(link, sizeof(link), "self/fd/%d", fd);
	return readlinkat(proc, link, own, sizeof(own) - 1) > 0 &&
	       text_starts(text_basename(own), text_basename(path));
}

/*
 * By now another file may be at the mapping's address or at its path. Returns @fd if it is the file
 * that was mapped, and otherwise closes it. btrfs and overlayfs give stat() a device of their own,
 * and overlayfs can put a layer's number in an inode number's upper half.
 */
static int keep_if_mapped(int proc, int fd, const struct mapping *mapping, const char *path)
{
	struct stat status;

	if (fd < 0 ||
	    (!fstat(fd, &status) && (u32)status.st_ino == (u32)mapping->inode &&
	     (status.st_dev == mapping->device || is_called(proc, fd, path))) ||
	    maps_alike(proc, fd, mapping))
		return fd;
	close(fd);
	return -1;
}

/* Sets *@tid to the thread through which the file was found, or to 0 for procstat. */
static int open_file(int proc, const struct image_request *request, char path[PATH_MAX], int *tid)
{
	const struct mapping *mapping = &request->mapping;
	int fd;

	for (const int *pid = request->lineage.pids; *pid; pid++) {
		*tid = mappings_live_thread(proc, *pid);
		mapped_path(proc, *tid, mapping, path);
		fd = keep_if_mapped(proc, mapped_open(proc, *tid, mapping), mapping, path);
		if (fd < 0)
			fd = keep_if_mapped(proc, open_as_seen_by(proc, *tid, path), mapping, path);
		if (fd >= 0)
			return fd;
	}
	*tid = 0;
	return keep_if_mapped(proc, open_as_seen_by(proc, 0, path), mapping, path);
}

/*
 * Reopens the file on a private copy of its mount, so that an umount succeeds even while the file
 * is read. The kernel allows that to root, within its own mount namespace. Otherwise @fd stays.
 */
static int leave_mount(int proc, int fd, const struct stat *status)
{
	struct stat root;
	char link[32];
	int copy, reopened;

	if (!stat("/", &root) && root.st_dev == status->st_dev)
		return fd;
	copy = (int)syscall(SYS_open_tree, fd, "", OPEN_TREE_CLONE | AT_EMPTY_PATH | O_CLOEXEC);
	if (copy < 0)
		return fd;
	snprintf(link, sizeof(link), "self/fd/%d", copy);
	reopened = openat(proc, link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (reopened >= 0)
		close(fd);
	close(copy);
	return reopened >= 0 ? reopened : fd;
}

/* A build can write a new program over an old one, in the same inode. */
static bool is_unchanged(const struct stat *now, const struct stat *known)
{
	return known->st_size && now->st_size == known->st_size &&
	       !memcmp(&now->st_mtim, &known->st_mtim, sizeof(now->st_mtim));
}

int image_file_read(int proc, const void *opaque, FILE *out)
{
	const struct image_request *request = opaque;
	char path[PATH_MAX] = VDSO_PATH;
	struct stat status = { 0 };
	struct object *object;
	int tid = 0, result;
	int fd = request->mapping.inode ? open_file(proc, request, path, &tid) : open_vdso();

	if (fd < 0)
		return -ENOENT;
	if (!fstat(fd, &status) && is_unchanged(&status, &request->known)) {
		close(fd);
		return IMAGE_UNCHANGED;
	}
	result = object_open(leave_mount(proc, fd, &status), path, &object, NULL);
	if (result)
		return result;
	object->pid = tid;
	result = extract_write(object, proc, out);
	object_free(object);
	malloc_trim(0);
	return result;
}

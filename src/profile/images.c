// SPDX-License-Identifier: MIT
#include "profile/images.h"

#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include "symbols/mapped.h"
#include "symbols/symtab.h"
#include "symbols/unwind.h"

#define MAX_ANCESTORS 8

static void image_free(void *item)
{
	object_free(((struct image *)item)->object);
	free(item);
}

static void drop(struct images *images, struct image *image)
{
	map_remove(&images->by_file, image->file, 0);
	image_free(image);
}

static void make_room(struct images *images)
{
	struct image *image, *oldest = NULL;

	if (images->by_file.count < MAX_IMAGES)
		return;
	map_for_each(image, &images->by_file) {
		if (!oldest || image->used < oldest->used)
			oldest = image;
	}
	if (oldest)
		drop(images, oldest);
}

/* Takes over @fd. A file that is no usable ELF file gets no image. */
static int adopt(struct images *images, u64 file, int fd, const char *path, int proc, int pid)
{
	struct image *image = NULL;
	struct object *object;
	int result = object_open(fd, path, &object, NULL);

	if (result)
		return result == -ENOMEM ? result : 0;
	object->pid = pid;
	make_room(images);
	if (!object_read_symbols(object, proc) && !unwind_read(object))
		image = map_need(&images->by_file, file, 0, NULL, sizeof(*image));
	if (!image) {
		object_free(object);
		return -ENOMEM;
	}
	*image = (struct image){ .object = object, .serial = ++images->clock, .file = file };
	return 0;
}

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

/* overlayfs can put a layer's number in an inode number's upper half. */
static int open_if_same(int proc, int pid, const char *path, const struct mapping *mapping)
{
	int fd = open_as_seen_by(proc, pid, path);
	struct stat status;

	if (fd < 0 || (!fstat(fd, &status) && (u32)status.st_ino == (u32)mapping->inode))
		return fd;
	close(fd);
	return -1;
}

/*
 * A process that has ended has no root any more, so its ancestors' and then procstat's own are
 * tried. Sets *@pid to the process through which the file was found.
 */
static int open_file(const struct spaces *spaces, const struct mapping *mapping,
		     char path[PATH_MAX], int *pid)
{
	int fd;

	for (int ancestors = 0; *pid && ancestors <= MAX_ANCESTORS; ancestors++) {
		int tid = mappings_live_thread(spaces->proc, *pid);

		mapped_path(spaces->proc, tid, mapping, path);
		fd = ancestors ? -1 : mapped_open(spaces->proc, tid, mapping);
		if (fd < 0)
			fd = open_if_same(spaces->proc, tid, path, mapping);
		if (fd >= 0) {
			*pid = tid;
			return fd;
		}
		*pid = spaces_parent(spaces, *pid);
	}
	*pid = 0;
	return open_if_same(spaces->proc, 0, path, mapping);
}

/* A build can write a new program over an old one, in the same inode. */
static bool has_changed(const struct object *object)
{
	struct stat now;

	return fstat(object->fd, &now) || now.st_size != object->status.st_size ||
	       memcmp(&now.st_mtim, &object->status.st_mtim, sizeof(now.st_mtim)) != 0;
}

static int load(struct images *images, const struct spaces *spaces, int pid,
		const struct region *region)
{
	char path[PATH_MAX] = "[vdso]";
	int fd = -1;

	if (!strcmp(region->mapping->path, path))
		fd = open_vdso();
	else if (region->mapping->inode)
		fd = open_file(spaces, region->mapping, path, &pid);
	return fd < 0 ? 0 : adopt(images, region->file, fd, path, spaces->proc, pid);
}

int images_need(struct images *images, const struct spaces *spaces, const struct space *space,
		struct region *region, const struct image **image)
{
	struct image *found = map_get(&images->by_file, region->file, 0);

	if (found && !region->checked && has_changed(found->object)) {
		drop(images, found);
		found = NULL;
	}
	region->checked = true;
	if (!found && !region->unreadable) {
		if (load(images, spaces, space->pid, region))
			return -ENOMEM;
		found = map_get(&images->by_file, region->file, 0);
		region->unreadable = !found;
	}
	if (found)
		found->used = ++images->clock;
	*image = found;
	return 0;
}

void images_clear(struct images *images)
{
	map_clear(&images->by_file, image_free);
}

// SPDX-License-Identifier: MIT
#include "profile/images.h"

#include "profile/image_file.h"
#include "elf/unwind.h"
#include "util/duration.h"

/*
 * Each process of a build maps the same libraries. A file that is this old is checked less often.
 */
#define SETTLED_NS (600 * NS_PER_S)
#define SETTLED_CHECK_NS (100 * NS_PER_MS)

static void image_free(void *item)
{
	struct image *image = item;

	dwarf_end(image->dwarf);
	object_free(image->object);
	free(image->block);
	free(image);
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

static int open_tables(struct image *image)
{
	struct object *object = calloc(1, sizeof(*object));

	if (!object)
		return -ENOMEM;
	image->object = object;
	object->fd = -1;
	elf_version(EV_CURRENT);
	object->elf = elf_memory(image->block, image->extract->elf.size);
	if (!object->elf)
		return -ENOMEM;
	image->dwarf = dwarf_begin_elf(object->elf, DWARF_C_READ, NULL);
	return unwind_read(object);
}

/* A time in the future comes from another machine's clock, and says nothing. */
static u64 time_written(const struct extract *extract, u64 now)
{
	const struct timespec *mtime = &extract->status.st_mtim;
	u64 age = clock_ns(CLOCK_REALTIME) - ((u64)mtime->tv_sec * NS_PER_S + (u64)mtime->tv_nsec);

	return age < SETTLED_NS && strcmp(extract->path, VDSO_PATH) != 0 ?
		       max_u64(sat_sub(now, age), 1) :
		       0;
}

/* Takes over the reply's bytes. */
static int adopt(struct images *images, u64 file, struct reply reply, u64 now)
{
	struct image *image;

	make_room(images);
	image = map_find_or_add(&images->by_file, file, 0, NULL, sizeof(*image));
	if (!image) {
		free(reply.bytes);
		return -ENOMEM;
	}
	*image = (struct image){
		.block = reply.bytes,
		.extract = (const void *)(reply.bytes + reply.size - sizeof(struct extract)),
		.serial = ++images->clock,
		.file = file,
		.checked = now,
	};
	image->written = time_written(image->extract, now);
	if (!open_tables(image))
		return 0;
	drop(images, image);
	return -ENOMEM;
}

/* Returns as image_file_read() and reader_run() do. @known may be NULL. */
static int ask_reader(const struct spaces *spaces, int pid, const struct mapping *mapping,
		      const struct image *known, struct reply *reply)
{
	size_t path_size = strlen(mapping->path) + 1;
	struct image_request *request = calloc(1, sizeof(*request) + path_size);
	struct reader_task task = { image_file_read, request, sizeof(*request) + path_size,
				    mapping->device, mapping->path };
	int result;

	if (!request)
		return -ENOMEM;
	request->lineage = spaces_lineage(spaces, pid);
	if (known)
		request->known = known->extract->status;
	memcpy(&request->mapping, mapping, sizeof(*mapping) + path_size);
	result = reader_run(spaces->reader, &task, reply);
	free(request);
	return result;
}

/* Reads the region's file, unless it is as @known has it. A file that has gone keeps its image. */
static int refresh(struct images *images, const struct spaces *spaces, int pid,
		   struct region *region, struct image *known, u64 now)
{
	struct reply reply = { 0 };
	int result = ask_reader(spaces, pid, region->mapping, known, &reply);

	if (result == -EAGAIN || result == -ENOMEM)
		return result == -ENOMEM ? result : 0;
	region->checked = true;
	if (known && (result == IMAGE_UNCHANGED || result == -ENOENT)) {
		known->checked = now;
		free(reply.bytes);
		return 0;
	}
	if (known)
		drop(images, known);
	if (!result)
		return adopt(images, region->file, reply, now);
	region->unreadable_for = pid;
	free(reply.bytes);
	return 0;
}

static bool needs_reading(const struct image *image, const struct region *region, int pid,
			  u64 taken)
{
	if (!image)
		return region->unreadable_for != pid &&
		       (region->mapping->inode || !strcmp(region->mapping->path, VDSO_PATH));
	return !region->checked && region->mapping->inode &&
	       taken >= image->checked + (image->written ? 0 : SETTLED_CHECK_NS);
}

int images_find_or_load(struct images *images, const struct spaces *spaces,
			const struct space *space, struct region *region, struct sample_time time,
			const struct image **image)
{
	struct image *found = map_get(&images->by_file, region->file, 0);

	if (needs_reading(found, region, space->pid, time.taken)) {
		if (refresh(images, spaces, space->pid, region, found, time.read))
			return -ENOMEM;
		found = map_get(&images->by_file, region->file, 0);
	}
	if (found)
		found->used = ++images->clock;
	*image = found && found->written <= time.taken ? found : NULL;
	return 0;
}

void images_clear(struct images *images)
{
	map_clear(&images->by_file, image_free);
}

static int compare_to_function(const void *key, const void *item)
{
	const struct extract_function *function = item;
	u64 address = *(const u64 *)key;

	return address < function->address ? -1 : address - function->address >= function->size;
}

const struct extract_function *image_function_at(const struct image *image, u64 address,
						 const char **name)
{
	const struct extract *extract = image->extract;
	const struct extract_function *function =
		bsearch(&address, image->block + extract->functions.offset,
			extract->functions.size / sizeof(*function), sizeof(*function),
			compare_to_function);

	*name = function ? image->block + extract->names.offset + function->name : NULL;
	return function;
}

static int compare_to_call(const void *key, const void *item)
{
	u64 offset = *(const u64 *)key, last_byte = ((const struct extract_call *)item)->last_byte;

	return (offset > last_byte) - (offset < last_byte);
}

s64 image_call_ending_at(const struct image *image, u64 offset)
{
	const struct extract_part *calls = &image->extract->calls;
	const struct extract_call *call =
		bsearch(&offset, image->block + calls->offset, calls->size / sizeof(*call),
			sizeof(*call), compare_to_call);

	return call ? call->distance : 0;
}

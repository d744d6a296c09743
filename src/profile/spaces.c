// SPDX-License-Identifier: MIT
#include "profile/spaces.h"

#include <signal.h>

#include "elf/object.h"

#define MAX_REGIONS 65536 /* as many mappings as a process may have by default */
#define SWEEP_GROWTH 256
#define ALLOCATOR_BYTES 48 /* what malloc() and the list add to a region */

static size_t region_bytes(const struct region *region)
{
	return sizeof(*region) + sizeof(*region->mapping) + strlen(region->mapping->path) +
	       ALLOCATOR_BYTES;
}

static void region_free(struct spaces *spaces, struct region *region)
{
	spaces->bytes -= region_bytes(region);
	free(region->mapping);
	free(region);
}

static void leave_layout(struct spaces *spaces, struct space *space)
{
	struct code_layout *layout = space->layout;
	struct region *region;

	space->layout = NULL;
	if (!layout || --layout->users)
		return;
	vec_for_each(region, &layout->regions)
		region_free(spaces, region);
	vec_clear(&layout->regions, NULL);
	free(layout);
}

static int begin_layout(struct spaces *spaces, struct space *space)
{
	leave_layout(spaces, space);
	space->layout = calloc(1, sizeof(*space->layout));
	if (!space->layout)
		return -ENOMEM;
	space->layout->users = 1;
	return 0;
}

static void space_empty(struct spaces *spaces, struct space *space)
{
	leave_layout(spaces, space);
	perf_map_free(space->perf_map);
	*space = (struct space){ .pid = space->pid, .parent = space->parent };
}

static struct space *space_of(struct spaces *spaces, int pid)
{
	struct space *space = map_find_or_add(&spaces->by_pid, (u64)pid, 0, NULL, sizeof(*space));

	if (space)
		space->pid = pid;
	return space;
}

/* Makes the region's file begin at @start. */
static void region_move_start(struct region *region, u64 start)
{
	region->mapping->offset += start - region->mapping->start;
	region->start = region->mapping->start = start;
}

/* Inserts a region with a copy of @mapping at the index @at. Returns it, or NULL for no memory. */
static struct region *insert(struct spaces *spaces, struct vec *regions, size_t at,
			     const struct mapping *mapping, u64 file)
{
	size_t size = sizeof(*mapping) + strlen(mapping->path) + 1;
	struct mapping *copy = malloc(size);
	struct region *region = copy ? vec_push_new(regions, sizeof(*region)) : NULL;

	if (!region) {
		free(copy);
		return NULL;
	}
	region->start = mapping->start;
	region->file = file;
	region->mapping = memcpy(copy, mapping, size);
	memmove(regions->items + at + 1, regions->items + at,
		(regions->count - 1 - at) * sizeof(*regions->items));
	regions->items[at] = region;
	spaces->bytes += region_bytes(region);
	return region;
}

/* Gives the space a layout that it can change. */
static int unshare_layout(struct spaces *spaces, struct space *space)
{
	const struct code_layout *shared = space->layout;
	const struct region *region;

	if (shared->users == 1)
		return 0;
	if (begin_layout(spaces, space))
		return -ENOMEM;
	vec_for_each(region, &shared->regions) {
		struct vec *own = &space->layout->regions;

		if (!insert(spaces, own, own->count, region->mapping, region->file))
			return -ENOMEM;
	}
	return 0;
}

/* If @address is inside a region, makes that two regions which meet there. */
static int split_at(struct spaces *spaces, struct space *space, u64 address)
{
	struct region *lower = space_find(space, address), *upper;
	struct vec *regions = &space->layout->regions;

	if (!lower || lower->start == address)
		return 0;
	upper = insert(spaces, regions, count_up_to(regions, address), lower->mapping, lower->file);
	if (!upper)
		return -ENOMEM;
	region_move_start(upper, address);
	lower->mapping->end = address;
	return 0;
}

static int space_unmap(struct spaces *spaces, struct space *space, u64 start, u64 end)
{
	struct vec *regions;
	size_t first, after;

	if (unshare_layout(spaces, space) || split_at(spaces, space, start) ||
	    split_at(spaces, space, end))
		return -ENOMEM;
	regions = &space->layout->regions;
	first = start ? count_up_to(regions, start - 1) : 0;
	after = count_up_to(regions, end - 1);
	if (after <= first || !regions->items)
		return 0;
	for (size_t at = first; at < after; at++)
		region_free(spaces, regions->items[at]);
	memmove(regions->items + first, regions->items + after,
		(regions->count - after) * sizeof(*regions->items));
	regions->count -= after - first;
	return 0;
}

/* The kernel does not report an unmapping, so a new mapping replaces whatever was in its place. */
static int space_map(struct spaces *spaces, struct space *space, const struct mapping *mapping,
		     u64 generation)
{
	u64 file = map_key_of((mapping->device ^ generation) << 32 ^ mapping->inode, mapping->path);
	struct vec *regions;

	if (mapping->end <= mapping->start)
		return 0;
	if (space_unmap(spaces, space, mapping->start, mapping->end))
		return -ENOMEM;
	regions = &space->layout->regions;
	return insert(spaces, regions, count_up_to(regions, mapping->start), mapping, file) ?
		       0 :
		       -ENOMEM;
}

/*
 * Past the limit, half of the layouts are forgotten, those of processes that have exited first. One
 * that is needed again is read from /proc.
 */
static void keep_to_limit(struct spaces *spaces)
{
	struct space *space;

	if (spaces->bytes <= MAX_LAYOUT_BYTES)
		return;
	map_for_each(space, &spaces->by_pid) {
		if (space->exited && spaces->bytes > MAX_LAYOUT_BYTES / 2)
			leave_layout(spaces, space);
	}
	map_for_each(space, &spaces->by_pid) {
		if (spaces->bytes > MAX_LAYOUT_BYTES / 2)
			leave_layout(spaces, space);
	}
}

int spaces_fork(struct spaces *spaces, int parent, int child)
{
	const struct space *from = map_get(&spaces->by_pid, (u64)parent, 0);
	struct space *space = space_of(spaces, child);

	if (!space)
		return -ENOMEM;
	space_empty(spaces, space);
	space->parent = parent;
	space->layout = from ? from->layout : NULL;
	if (space->layout)
		space->layout->users++;
	return 0;
}

int spaces_exec(struct spaces *spaces, int pid)
{
	struct space *space = space_of(spaces, pid);

	if (!space)
		return -ENOMEM;
	space_empty(spaces, space);
	return begin_layout(spaces, space);
}

int spaces_map(struct spaces *spaces, int pid, const struct mapping *mapping, u64 generation)
{
	struct space *space = map_get(&spaces->by_pid, (u64)pid, 0);

	keep_to_limit(spaces);
	/* Most of so many regions have been unmapped, and /proc shows the rest. */
	if (space && space->layout && space->layout->regions.count >= MAX_REGIONS)
		leave_layout(spaces, space);
	return space && space->layout ? space_map(spaces, space, mapping, generation) : 0;
}

int spaces_unmap(struct spaces *spaces, int pid, u64 start, u64 end)
{
	struct space *space = map_get(&spaces->by_pid, (u64)pid, 0);

	return space && space->layout && start < end ? space_unmap(spaces, space, start, end) : 0;
}

/* The regions stay, because this is only the main thread's exit. */
void spaces_exit(struct spaces *spaces, int pid)
{
	struct space *space = map_get(&spaces->by_pid, (u64)pid, 0);

	if (!space)
		return;
	perf_map_free(space->perf_map);
	space->perf_map = NULL;
	space->perf_map_due = 0;
	space->exited = true;
}

static size_t padded_size(const struct mapping *mapping)
{
	return (sizeof(*mapping) + strlen(mapping->path) + 8) & ~7UL;
}

/* A job for the reader, since /proc/PID/maps waits for a lock that a stalled thread may hold. */
static int read_code_mappings(int proc, const void *pid, FILE *out)
{
	struct vec mappings = { 0 };
	int result = mappings_read(proc, mappings_live_thread(proc, *(const int *)pid), &mappings);
	const struct mapping *mapping;

	vec_for_each(mapping, &mappings) {
		size_t size = sizeof(*mapping) + strlen(mapping->path);

		if (!mapping->executable)
			continue;
		fwrite(mapping, 1, size, out);
		fwrite(&(u64){ 0 }, 1, padded_size(mapping) - size, out);
	}
	vec_clear(&mappings, free);
	return result;
}

struct space *spaces_find_or_add(struct spaces *spaces, int pid)
{
	struct reader_task task = { read_code_mappings, &pid, sizeof(pid), READER_PROCESS(pid),
				    "a process's memory map" };
	struct space *space = space_of(spaces, pid);
	struct reply reply;
	int result;

	if (!space || space->layout)
		return space;
	keep_to_limit(spaces);
	result = reader_run(spaces->reader, &task, &reply);
	if (result == -EAGAIN)
		return space;
	if (result != -ENOMEM)
		result = begin_layout(spaces, space);
	for (size_t at = 0; !result && at < reply.size;) {
		const struct mapping *mapping = (const void *)(reply.bytes + at);

		result = space_map(spaces, space, mapping, 0);
		at += padded_size(mapping);
	}
	free(reply.bytes);
	return result ? NULL : space;
}

bool spaces_knows(const struct spaces *spaces, int pid)
{
	const struct space *space = map_get(&spaces->by_pid, (u64)pid, 0);

	return space && space->layout;
}

struct lineage spaces_lineage(const struct spaces *spaces, int pid)
{
	struct lineage lineage = { { pid } };

	for (int i = 0; i < MAX_ANCESTORS && lineage.pids[i]; i++) {
		const struct space *space = map_get(&spaces->by_pid, (u64)lineage.pids[i], 0);

		lineage.pids[i + 1] = space ? space->parent : 0;
	}
	return lineage;
}

struct region *space_find(const struct space *space, u64 address)
{
	const struct vec *regions = space->layout ? &space->layout->regions : NULL;
	size_t count = regions && regions->items ? count_up_to(regions, address) : 0;
	struct region *last = count ? regions->items[count - 1] : NULL;

	return last && address < last->mapping->end ? last : NULL;
}

/* A space outlives its process by one sweep, for any samples that are still on their way. */
int spaces_sweep(struct spaces *spaces)
{
	struct vec ended = { 0 };
	struct space *space;
	int result = 0;

	if (spaces->by_pid.count < spaces->live + spaces->live / 2 + SWEEP_GROWTH)
		return 0;
	map_for_each(space, &spaces->by_pid) {
		if (space->gone)
			result = result ? result : vec_push(&ended, space);
		else
			space->gone = kill(space->pid, 0) && errno == ESRCH;
	}
	vec_for_each(space, &ended) {
		map_remove(&spaces->by_pid, (u64)space->pid, 0);
		space_empty(spaces, space);
	}
	vec_clear(&ended, free);
	spaces->live = spaces->by_pid.count;
	return result;
}

void spaces_clear(struct spaces *spaces)
{
	struct space *space;

	map_for_each(space, &spaces->by_pid)
		space_empty(spaces, space);
	map_clear(&spaces->by_pid, free);
	spaces->live = 0;
}

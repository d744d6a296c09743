// SPDX-License-Identifier: MIT
#include "profile/spaces.h"

#include <signal.h>

#include "symbols/object.h"

#define MAX_REGIONS 65536 /* as many mappings as a process may have by default */
#define SWEEP_GROWTH 256

static void region_free(void *item)
{
	free(((struct region *)item)->mapping);
	free(item);
}

static void space_empty(struct space *space)
{
	vec_clear(&space->regions, region_free);
	perf_map_close(space->perf_map);
	*space = (struct space){ .pid = space->pid, .parent = space->parent };
}

static void space_free(void *item)
{
	space_empty(item);
	free(item);
}

static struct space *space_of(struct spaces *spaces, int pid)
{
	struct space *space = map_need(&spaces->by_pid, (u64)pid, 0, NULL, sizeof(*space));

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

/* Inserts a copy of @mapping as the region at index @at. Returns it, or NULL if memory ran out. */
static struct region *insert(struct vec *regions, size_t at, const struct mapping *mapping)
{
	size_t size = sizeof(*mapping) + strlen(mapping->path) + 1;
	struct mapping *copy = malloc(size);
	struct region *region = copy ? vec_push_new(regions, sizeof(*region)) : NULL;

	if (!region) {
		free(copy);
		return NULL;
	}
	region->start = mapping->start;
	region->file = map_key_of(mapping->device << 32 ^ mapping->inode, mapping->path);
	region->mapping = memcpy(copy, mapping, size);
	memmove(regions->items + at + 1, regions->items + at,
		(regions->count - 1 - at) * sizeof(*regions->items));
	regions->items[at] = region;
	return region;
}

/* If @address is inside a region, makes that two regions which meet there. */
static int split_at(struct space *space, u64 address)
{
	struct region *lower = space_find(space, address), *upper;

	if (!lower || lower->start == address)
		return 0;
	upper = insert(&space->regions, count_up_to(&space->regions, address), lower->mapping);
	if (!upper)
		return -ENOMEM;
	region_move_start(upper, address);
	lower->mapping->end = address;
	return 0;
}

/* The kernel does not report an unmapping, so a new mapping replaces whatever was in its place. */
static int space_map(struct space *space, const struct mapping *mapping)
{
	struct vec *regions = &space->regions;
	size_t first, after;

	if (mapping->end <= mapping->start)
		return 0;
	if (split_at(space, mapping->start) || split_at(space, mapping->end))
		return -ENOMEM;
	first = mapping->start ? count_up_to(regions, mapping->start - 1) : 0;
	after = count_up_to(regions, mapping->end - 1);
	for (size_t at = first; at < after; at++)
		region_free(regions->items[at]);
	if (after > first)
		memmove(regions->items + first, regions->items + after,
			(regions->count - after) * sizeof(*regions->items));
	regions->count -= after - first;
	return insert(regions, first, mapping) ? 0 : -ENOMEM;
}

int spaces_fork(struct spaces *spaces, int parent, int child)
{
	const struct space *from = map_get(&spaces->by_pid, (u64)parent, 0);
	struct space *space = space_of(spaces, child);
	const struct region *region;

	if (!space)
		return -ENOMEM;
	space_empty(space);
	space->parent = parent;
	if (!from || !from->known)
		return 0;
	space->known = true;
	vec_for_each(region, &from->regions) {
		if (!insert(&space->regions, space->regions.count, region->mapping))
			return -ENOMEM;
	}
	return 0;
}

int spaces_exec(struct spaces *spaces, int pid)
{
	struct space *space = space_of(spaces, pid);

	if (!space)
		return -ENOMEM;
	space_empty(space);
	space->known = true;
	return 0;
}

int spaces_map(struct spaces *spaces, int pid, const struct mapping *mapping)
{
	struct space *space = map_get(&spaces->by_pid, (u64)pid, 0);

	/* Most of so many regions have been unmapped, and /proc shows the rest. */
	if (space && space->regions.count >= MAX_REGIONS)
		space_empty(space);
	return space && space->known ? space_map(space, mapping) : 0;
}

/* The regions stay, because this is only the main thread's exit. */
void spaces_exit(struct spaces *spaces, int pid)
{
	struct space *space = map_get(&spaces->by_pid, (u64)pid, 0);

	if (!space)
		return;
	perf_map_close(space->perf_map);
	space->perf_map = NULL;
}

struct space *spaces_need(struct spaces *spaces, int pid)
{
	struct space *space = space_of(spaces, pid);
	const struct mapping *mapping;
	struct vec mappings = { 0 };
	int result;

	if (!space || space->known)
		return space;
	space->known = true;
	result = mappings_read(spaces->proc, mappings_live_thread(spaces->proc, pid), &mappings);
	vec_for_each(mapping, &mappings) {
		if (!result && mapping->executable)
			result = space_map(space, mapping);
	}
	vec_clear(&mappings, free);
	return result == -ENOMEM ? NULL : space;
}

int spaces_parent(const struct spaces *spaces, int pid)
{
	const struct space *space = map_get(&spaces->by_pid, (u64)pid, 0);

	return space ? space->parent : 0;
}

struct region *space_find(const struct space *space, u64 address)
{
	size_t count = count_up_to(&space->regions, address);
	struct region *last = count ? space->regions.items[count - 1] : NULL;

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
	vec_for_each(space, &ended)
		map_remove(&spaces->by_pid, (u64)space->pid, 0);
	vec_clear(&ended, space_free);
	spaces->live = spaces->by_pid.count;
	return result;
}

void spaces_clear(struct spaces *spaces)
{
	map_clear(&spaces->by_pid, space_free);
	spaces->live = 0;
}

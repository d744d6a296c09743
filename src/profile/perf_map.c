// SPDX-License-Identifier: MIT
#include "profile/perf_map.h"

#include <search.h>

#include "profile/perf_map_file.h"
#include "util/error.h"
#include "util/vec.h"

#define BLOCK_SIZE 65536 /* a longer line is skipped */
#define LONGEST_NAME 512
#define NODE_BYTES 48 /* what tsearch() and malloc() add to an entry */

struct jitted {
	u64 start;
	u64 end;
	char name[];
};

struct perf_map {
	void *entries; /* a tsearch() tree, in which no two overlap */
	size_t own_bytes;
	size_t *all_bytes;
	struct perf_map_position position;
	bool in_long_line;
	bool told_of_limit;
};

struct perf_map *perf_map_new(size_t *bytes)
{
	struct perf_map *map = calloc(1, sizeof(*map));

	if (map)
		map->all_bytes = bytes;
	return map;
}

/* Entries that overlap are equal. */
static int by_range(const void *first, const void *second)
{
	const struct jitted *a = first, *b = second;

	return (a->start >= b->end) - (a->end <= b->start);
}

static size_t bytes_for(size_t name_length)
{
	return sizeof(struct jitted) + name_length + 1 + NODE_BYTES;
}

/* A JIT reuses its memory, so a new line replaces all that it overlaps. */
static void remove_overlaps(struct perf_map *map, const struct jitted *range)
{
	for (struct jitted **found; (found = tfind(range, &map->entries, by_range));) {
		struct jitted *old = *found;

		tdelete(old, &map->entries, by_range);
		map->own_bytes -= bytes_for(strlen(old->name));
		*map->all_bytes -= bytes_for(strlen(old->name));
		free(old);
	}
}

static void tell_of_limit(struct perf_map *map)
{
	if (!map->told_of_limit)
		notice("a perf map is past the limit of 1 GiB, or of 32 MiB of live names; some of its code stays unnamed");
	map->told_of_limit = true;
}

static void add_line(struct perf_map *map, const char *line)
{
	char *at;
	struct jitted range = { strtoull(line, &at, 16) }, *entry;
	size_t length;

	range.end = range.start + strtoull(at, &at, 16);
	if (range.end <= range.start || (*at != ' ' && *at != '\t'))
		return;
	at += strspn(at, " \t");
	length = min_u64(strcspn(at, "\r"), LONGEST_NAME);
	remove_overlaps(map, &range);
	if (*map->all_bytes + bytes_for(length) > MAX_PERF_MAP_BYTES) {
		tell_of_limit(map);
		return;
	}
	entry = length ? calloc(1, sizeof(*entry) + length + 1) : NULL;
	if (!entry)
		return;
	*entry = range;
	memcpy(entry->name, at, length);
	if (!tsearch(entry, &map->entries, by_range)) {
		free(entry);
		return;
	}
	map->own_bytes += bytes_for(length);
	*map->all_bytes += bytes_for(length);
}

static void forget(struct perf_map *map)
{
	tdestroy(map->entries, free);
	*map->all_bytes -= map->own_bytes;
	*map = (struct perf_map){ .all_bytes = map->all_bytes,
				  .told_of_limit = map->told_of_limit };
}

/* Takes the whole lines at the start of @block. Returns the bytes that it used, or 0 for none. */
static size_t take_block(struct perf_map *map, char *block, size_t size)
{
	struct perf_map_position *position = &map->position;
	const char *last = memrchr(block, '\n', size);
	size_t used = last ? (size_t)(last + 1 - block) : size;

	if (!last && size < BLOCK_SIZE)
		return 0;
	position->read_to += (off_t)used;
	position->tail_size = min_u64(used, sizeof(position->tail));
	memcpy(position->tail, block + used - position->tail_size, position->tail_size);
	for (char *line = block, *end; (end = memchr(line, '\n', used - (size_t)(line - block)));
	     line = end + 1) {
		*end = '\0';
		if (!map->in_long_line)
			add_line(map, line);
		map->in_long_line = false;
	}
	map->in_long_line = !last;
	return used;
}

bool perf_map_refresh(struct perf_map *map, struct reader *reader, struct lineage lineage)
{
	struct perf_map_request request = { lineage, map->position };
	struct reader_task task = { perf_map_file_read, &request, sizeof(request),
				    READER_PROCESS(lineage.pids[0]), "a process's perf map" };
	struct perf_map_position position;
	struct reply reply;

	if (reader_run(reader, &task, &reply))
		return false;
	memcpy(&position, reply.bytes, sizeof(position));
	if (!position.read_to)
		forget(map);
	map->position = position;
	for (size_t at = sizeof(position), used = 1; used; at += used)
		used = take_block(map, reply.bytes + at, min_u64(reply.size - at, BLOCK_SIZE));
	if (map->position.read_to >= LONGEST_PERF_MAP)
		tell_of_limit(map);
	free(reply.bytes);
	return true;
}

const char *perf_map_find(const struct perf_map *map, u64 address)
{
	struct jitted *const *found =
		tfind(&(struct jitted){ address, address + 1 }, &map->entries, by_range);

	return found ? (*found)->name : NULL;
}

void perf_map_free(struct perf_map *map)
{
	if (!map)
		return;
	forget(map);
	free(map);
}

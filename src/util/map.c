// SPDX-License-Identifier: MIT
#include "util/map.h"

#include <errno.h>
#include <stdlib.h>

static size_t home(const struct map *map, uint64_t first, uint64_t second)
{
	uint64_t hash = (first * 0x9e3779b97f4a7c15ULL + second) * 0xd6e8feb86659fd93ULL;

	return (hash >> 32) & (map->room - 1);
}

/* The entry that holds the key, or the free one where it belongs. */
static struct map_entry *locate(const struct map *map, uint64_t first, uint64_t second)
{
	for (size_t at = home(map, first, second);; at = (at + 1) & (map->room - 1)) {
		struct map_entry *entry = &map->entries[at];

		if (!entry->value || (entry->key[0] == first && entry->key[1] == second))
			return entry;
	}
}

static int grow(struct map *map)
{
	struct map old = *map;
	size_t room = old.room ? 2 * old.room : 64;
	struct map_entry *entries = calloc(room, sizeof(*entries));

	if (!entries)
		return -ENOMEM;
	map->entries = entries;
	map->room = room;
	for (size_t i = 0; i < old.room; i++)
		if (old.entries[i].value)
			*locate(map, old.entries[i].key[0], old.entries[i].key[1]) = old.entries[i];
	free(old.entries);
	return 0;
}

void *map_get(const struct map *map, uint64_t first, uint64_t second)
{
	return map->room ? locate(map, first, second)->value : NULL;
}

int map_put(struct map *map, uint64_t first, uint64_t second, void *value)
{
	struct map_entry *entry;

	if (2 * map->count >= map->room && grow(map))
		return -ENOMEM;
	entry = locate(map, first, second);
	map->count += !entry->value;
	*entry = (struct map_entry){ .key = { first, second }, .value = value };
	return 0;
}

void *map_find_or_add(struct map *map, uint64_t first, uint64_t second, struct vec *list,
		      size_t size)
{
	void *value = map_get(map, first, second);

	if (value)
		return value;
	value = list ? vec_push_new(list, size) : calloc(1, size);
	if (!value || !map_put(map, first, second, value))
		return value;
	if (list)
		list->count--;
	free(value);
	return NULL;
}

/* FNV-1a, over the terminator too. */
uint64_t map_key_of(uint64_t key, const char *text)
{
	key ^= 0xcbf29ce484222325ULL;
	do
		key = (key ^ (unsigned char)*text) * 0x100000001b3ULL;
	while (*text++);
	return key;
}

void *map_remove(struct map *map, uint64_t first, uint64_t second)
{
	void *value = map_get(map, first, second);
	size_t hole, mask = map->room - 1;

	if (!value)
		return NULL;
	/* Move back the entries that were pushed past the hole, so that no search stops early. */
	hole = (size_t)(locate(map, first, second) - map->entries);
	for (size_t at = (hole + 1) & mask; map->entries[at].value; at = (at + 1) & mask) {
		const struct map_entry *entry = &map->entries[at];

		if (((at - home(map, entry->key[0], entry->key[1])) & mask) >=
		    ((at - hole) & mask)) {
			map->entries[hole] = *entry;
			hole = at;
		}
	}
	map->entries[hole].value = NULL;
	map->count--;
	return value;
}

void map_clear(struct map *map, void (*release)(void *))
{
	for (size_t i = 0; release && i < map->room; i++)
		if (map->entries[i].value)
			release(map->entries[i].value);
	free(map->entries);
	*map = (struct map){ 0 };
}

// SPDX-License-Identifier: MIT
#include "stats/aggregate.h"

#include <string.h>

/* A map's key is two words: the owner, and a hash of the rest that almost never collides. */
static u64 rest_word(struct aggregate_key key)
{
	return key.dimension + (uintptr_t)key.peer * 0x9e3779b97f4a7c15ULL;
}

const struct aggregate_entry *aggregate_find(const struct aggregate *aggregate,
					     struct aggregate_key key)
{
	return map_get(&aggregate->by_key, aggregate_owner(key), rest_word(key));
}

/* Finds or adds an entry. With @changing, it is listed as changed. NULL if memory ran out. */
static struct aggregate_entry *entry_find_or_add(struct aggregate *aggregate,
						 struct aggregate_key key, u32 width, bool changing)
{
	size_t size = width ? width * sizeof(u64) : sizeof(struct distribution);
	struct aggregate_entry *entry =
		map_find_or_add(&aggregate->by_key, aggregate_owner(key), rest_word(key),
				&aggregate->entries, sizeof(*entry) + 2 * size);

	if (!entry)
		return NULL;
	entry->key = key;
	entry->width = width;
	if (changing && !entry->changed && vec_push(&aggregate->changed, entry))
		return NULL;
	entry->changed |= changing;
	return entry;
}

static struct distribution *distribution_in(struct aggregate_entry *entry, bool total)
{
	return (struct distribution *)entry->values + total;
}

static void entry_free(void *item)
{
	struct aggregate_entry *entry = item;

	for (int total = 0; !entry->width && total < 2; total++)
		distribution_clear(distribution_in(entry, total));
	free(entry);
}

static void add_sums(const struct aggregate_entry *entry, u64 *to, const u64 *more)
{
	for (u32 i = 0; i < entry->width; i++)
		to[i] = entry->key.dimension == DIMENSION_PEAK ? max_u64(to[i], more[i]) :
								 to[i] + more[i];
}

/* Adds @from's open or total figures to @to's open or total ones. Returns 0 or -ENOMEM. */
static int entry_add(struct aggregate_entry *to, bool to_total, const struct aggregate_entry *from,
		     bool from_total)
{
	if (!to->width)
		return distribution_merge(distribution_in(to, to_total),
					  entry_distribution(from, from_total));
	add_sums(to, to->values + (to_total ? to->width : 0), entry_sums(from, from_total));
	return 0;
}

/* Returns true, and counts a loss, if @key would take the aggregate past its limit. */
static bool refuse(struct aggregate *aggregate, struct aggregate_key key)
{
	if (!aggregate->limit || aggregate->entries.count < aggregate->limit ||
	    aggregate_find(aggregate, key))
		return false;
	++*aggregate->lost;
	return true;
}

int aggregate_add(struct aggregate *aggregate, struct aggregate_key key, const u64 *sums, u32 width)
{
	struct aggregate_entry *entry =
		map_get(&aggregate->by_key, aggregate_owner(key), rest_word(key));

	if (!entry && refuse(aggregate, key))
		return 0;
	/* On ftrace this runs for each trace record of a member, nearly always for a known key. */
	if (!entry || !entry->changed)
		entry = entry_find_or_add(aggregate, key, width, true);
	if (!entry)
		return -ENOMEM;
	add_sums(entry, entry->values, sums);
	return 0;
}

struct distribution *aggregate_distribution(struct aggregate *aggregate, struct aggregate_key key)
{
	struct aggregate_entry *entry;

	if (refuse(aggregate, key))
		return &aggregate->discarded;
	entry = entry_find_or_add(aggregate, key, 0, true);
	return entry ? distribution_in(entry, false) : NULL;
}

int aggregate_merge(struct aggregate *aggregate, const struct aggregate *more)
{
	const struct aggregate_entry *from;

	vec_for_each(from, &more->changed) {
		struct aggregate_entry *to =
			entry_find_or_add(aggregate, from->key, from->width, true);

		if (!to || entry_add(to, false, from, false))
			return -ENOMEM;
	}
	return 0;
}

int aggregate_rotate(struct aggregate *aggregate)
{
	struct aggregate_entry *entry;

	vec_for_each(entry, &aggregate->changed) {
		if (entry_add(entry, true, entry, false))
			return -ENOMEM;
		if (entry->width)
			memset(entry->values, 0, entry->width * sizeof(u64));
		else
			distribution_clear(distribution_in(entry, false));
		entry->changed = false;
	}
	aggregate->changed.count = 0;
	return 0;
}

/* Adds @entry to the one with @key and takes it out of the map. It is still in the lists. */
static int entry_move(struct aggregate *aggregate, struct aggregate_entry *entry,
		      struct aggregate_key key)
{
	struct aggregate_entry *to =
		entry_find_or_add(aggregate, key, entry->width, entry->changed);

	if (!to || entry_add(to, false, entry, false) || entry_add(to, true, entry, true))
		return -ENOMEM;
	map_remove(&aggregate->by_key, aggregate_owner(entry->key), rest_word(entry->key));
	return 0;
}

static void drop_moved(const struct aggregate *aggregate, struct vec *list, bool release)
{
	struct aggregate_entry *entry;
	size_t kept = 0;

	vec_for_each(entry, list) {
		if (aggregate_find(aggregate, entry->key) == entry)
			list->items[kept++] = entry;
		else if (release)
			entry_free(entry);
	}
	list->count = kept;
}

int aggregate_rekey(struct aggregate *aggregate,
		    int (*rekey)(void *context, struct aggregate_key *key), void *context)
{
	int result = 0;

	/* The entries that this appends have their new keys already. */
	for (size_t at = 0, count = aggregate->entries.count; !result && at < count; at++) {
		struct aggregate_entry *entry = aggregate->entries.items[at];
		struct aggregate_key key = entry->key;

		result = rekey(context, &key);
		if (!result && memcmp(&key, &entry->key, sizeof(key)) != 0)
			result = entry_move(aggregate, entry, key);
	}
	drop_moved(aggregate, &aggregate->changed, false);
	drop_moved(aggregate, &aggregate->entries, true);
	return result;
}

void aggregate_clear(struct aggregate *aggregate)
{
	vec_clear(&aggregate->changed, NULL);
	vec_clear(&aggregate->entries, entry_free);
	map_clear(&aggregate->by_key, NULL);
	distribution_clear(&aggregate->discarded);
}

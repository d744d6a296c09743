// SPDX-License-Identifier: MIT
#include "views/breakdown.h"

#define SLIGHT_PARTS 200

struct sentence *sentence_of(struct sentences *sentences, u64 owner, const char *place)
{
	struct sentence *sentence =
		map_find_or_add(&sentences->by_key, owner, map_key_of(strlen(place), place),
				&sentences->all, sizeof(*sentence) + strlen(place) + 1);

	if (sentence && !*sentence->place)
		stpcpy(sentence->place, place);
	return sentence;
}

struct breakdown_part *breakdown_add(struct breakdown *breakdown, const char *name, u64 ns,
				     u64 count)
{
	struct breakdown_part *part = map_find_or_add(&breakdown->by_name, map_key_of(0, name), 0,
						      &breakdown->parts, sizeof(*part));

	if (!part)
		return NULL;
	snprintf(part->name, sizeof(part->name), "%s", name);
	part->ns += ns;
	part->count += count;
	breakdown->ns += ns;
	breakdown->count += count;
	return part;
}

const struct breakdown_part *breakdown_sort(struct breakdown *breakdown)
{
	vec_sort_by(&breakdown->parts, struct breakdown_part, ns, vec_descending);
	return breakdown->parts.items[0];
}

/* How many of the sorted sentences come before one that is slight beside the first; at least 1. */
static size_t count_weighty(const struct vec *all)
{
	const struct sentence *const *sentences = (const struct sentence *const *)all->items;
	size_t count = 1;

	while (count < all->count &&
	       sentences[count]->weight >= sentences[0]->weight / SLIGHT_PARTS)
		count++;
	return count;
}

void sentences_put(const struct presenter_context *context, size_t top, const char *more,
		   void (*say)(const struct presenter_context *context, struct sentence *sentence))
{
	struct vec *all = &((struct sentences *)context->state)->all;

	vec_sort_by(all, struct sentence, weight, vec_descending);
	if (context_is_short(context))
		top = min_u64(top, count_weighty(all));
	for (size_t i = 0; i < all->count && (!top || i < top); i++)
		say(context, all->items[i]);
	if (top && all->count > top)
		put_remark(context, "and %zu %s; --top 0 shows all", all->count - top, more);
	sentences_clear(context->state);
}

static void sentence_free(void *item)
{
	struct sentence *sentence = item;

	vec_clear(&sentence->by_name.parts, free);
	map_clear(&sentence->by_name.by_name, NULL);
	vec_clear(&sentence->by_task.parts, free);
	map_clear(&sentence->by_task.by_name, NULL);
	free(sentence);
}

void sentences_clear(void *state)
{
	struct sentences *sentences = state;

	vec_clear(&sentences->all, sentence_free);
	map_clear(&sentences->by_key, NULL);
}

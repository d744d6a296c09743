// SPDX-License-Identifier: MIT
#include "views/breakdown.h"

#include <stdio.h>

void *breakdown_add(struct breakdown *breakdown, const char *name, u64 ns, size_t size)
{
	struct breakdown_part *part = map_find_or_add(&breakdown->by_name, map_key_of(0, name), 0,
						      &breakdown->parts, size);

	if (!part)
		return NULL;
	snprintf(part->name, sizeof(part->name), "%s", name);
	part->ns += ns;
	breakdown->ns += ns;
	return part;
}

const struct breakdown_part *breakdown_largest(struct breakdown *breakdown)
{
	vec_sort_by(&breakdown->parts, struct breakdown_part, ns, vec_descending);
	return breakdown->parts.items[0];
}

const char *breakdown_say(char out[BREAKDOWN_SIZE], struct breakdown *breakdown, size_t most)
{
	const struct breakdown_part *part = breakdown_largest(breakdown);
	u64 all = breakdown->ns, rest = all - part->ns, least = max_u64(all / 100, 1);
	char *end = out + sprintf(out, " %s %.0f%%", part->name, percent_of(part->ns, all));

	for (size_t i = 1; i < breakdown->parts.count && i < min_u64(most, MOST_PARTS_SAID); i++) {
		part = breakdown->parts.items[i];
		if (part->ns < least)
			break;
		end += sprintf(end, ", %s %.0f%%", part->name, percent_of(part->ns, all));
		rest -= part->ns;
	}
	if (rest >= least)
		sprintf(end, ", others %.0f%%", percent_of(rest, all));
	return out;
}

void breakdown_clear(struct breakdown *breakdown)
{
	vec_clear(&breakdown->parts, free);
	map_clear(&breakdown->by_name, NULL);
}

/* SPDX-License-Identifier: MIT */
/* A set of integers that takes about a bit for each where they are dense. All zeros is empty. */
#pragma once

#include <stdbool.h>

#include "util/map.h"

#define BITSET_PAGE_BITS 1024

struct bitset {
	struct map pages;
};

/* Returns 0 or -ENOMEM. */
static inline int bitset_add(struct bitset *set, uint64_t number)
{
	uint8_t *page = map_find_or_add(&set->pages, number / BITSET_PAGE_BITS, 0, NULL,
					BITSET_PAGE_BITS / 8);

	if (!page)
		return -ENOMEM;
	page[number % BITSET_PAGE_BITS / 8] |= 1U << number % 8;
	return 0;
}

static inline bool bitset_has(const struct bitset *set, uint64_t number)
{
	const uint8_t *page = map_get(&set->pages, number / BITSET_PAGE_BITS, 0);

	return page && page[number % BITSET_PAGE_BITS / 8] & 1U << number % 8;
}

static inline void bitset_clear(struct bitset *set)
{
	map_clear(&set->pages, free);
}

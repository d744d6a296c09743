/* SPDX-License-Identifier: MIT */
/* A growing list of pointers. All zeros is an empty one. */
#pragma once

#include <errno.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

struct vec {
	void **items;
	size_t count;
	size_t room;
};

#define vec_for_each(item, vec)    \
	for (size_t item##_at = 0; \
	     item##_at < (vec)->count && ((item) = (vec)->items[item##_at], 1); item##_at++)

static inline int vec_push(struct vec *vec, void *item)
{
	if (vec->count == vec->room) {
		size_t room = vec->room ? 2 * vec->room : 16;
		void **items = reallocarray(vec->items, room, sizeof(*items));

		if (!items)
			return -ENOMEM;
		vec->items = items;
		vec->room = room;
	}
	vec->items[vec->count++] = item;
	return 0;
}

/* Appends @item, from malloc(). Returns -ENOMEM if it is NULL, or frees it if there is no room. */
static inline int vec_adopt(struct vec *vec, void *item)
{
	if (item && !vec_push(vec, item))
		return 0;
	free(item);
	return -ENOMEM;
}

/* Appends a new block of @size zero bytes and returns it, or NULL if memory ran out. */
static inline void *vec_push_new(struct vec *vec, size_t size)
{
	void *item = calloc(1, size);

	return vec_adopt(vec, item) ? NULL : item;
}

/* Appends a copy of the @size bytes at @value. Returns 0 or -ENOMEM. */
static inline int vec_push_copy(struct vec *vec, const void *value, size_t size)
{
	void *item = vec_push_new(vec, size);

	if (item)
		memcpy(item, value, size);
	return item ? 0 : -ENOMEM;
}

/* Empties the list, calling @release (which may be NULL) on each item. */
static inline void vec_clear(struct vec *vec, void (*release)(void *))
{
	for (size_t i = 0; release && i < vec->count; i++)
		release(vec->items[i]);
	free(vec->items);
	*vec = (struct vec){ 0 };
}

/* As with qsort_r(), @compare gets pointers to the list's elements, which are pointers too. */
static inline void vec_sort(struct vec *vec, int (*compare)(const void *, const void *, void *),
			    void *context)
{
	if (vec->count)
		qsort_r(vec->items, vec->count, sizeof(*vec->items), compare, context);
}

static inline int vec_ascending(const void *first, const void *second, void *offset)
{
	uint64_t a = *(const uint64_t *)(*(char *const *)first + *(size_t *)offset);
	uint64_t b = *(const uint64_t *)(*(char *const *)second + *(size_t *)offset);

	return (a > b) - (a < b);
}

static inline int vec_descending(const void *first, const void *second, void *offset)
{
	return vec_ascending(second, first, offset);
}

/* Sorts items of a @type by a 64-bit unsigned @member. @order is one of the two functions above. */
#define vec_sort_by(vec, type, member, order) \
	vec_sort(vec, order, &(size_t){ offsetof(type, member) })

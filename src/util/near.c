// SPDX-License-Identifier: MIT
#include "util/near.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#define FAR UINT_MAX

/* The edit distance, ignoring case. Swapping two adjacent characters is one edit. */
static unsigned int edit_distance(const char *a, unsigned int a_size, const char *b,
				  unsigned int b_size)
{
	unsigned int cost[NEAR_NAME_SIZE][NEAR_NAME_SIZE];

	for (unsigned int i = 0; i <= a_size; i++) {
		for (unsigned int j = 0; j <= b_size; j++) {
			unsigned int best = i + j;

			if (i && j) {
				bool differ = strncasecmp(&a[i - 1], &b[j - 1], 1) != 0;

				best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
				best = MIN(best, cost[i - 1][j - 1] + differ);
			}
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				best = MIN(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = best;
		}
	}
	return cost[a_size][b_size];
}

static unsigned int distance(const char *wanted, const char *name)
{
	unsigned int a_size = strnlen(wanted, NEAR_NAME_SIZE - 1),
		     b_size = strnlen(name, NEAR_NAME_SIZE - 1);
	unsigned int shorter = MIN(a_size, b_size), apart = a_size + b_size - 2 * shorter,
		     allowed = 1 + (shorter > 5);
	unsigned int edits = apart <= allowed ? edit_distance(wanted, a_size, name, b_size) : FAR;

	if (edits <= allowed && edits < shorter)
		return edits;
	return shorter >= 3 && (strcasestr(name, wanted) || strcasestr(wanted, name)) ? apart : FAR;
}

void near_offer(struct near_names *near, const char *name)
{
	unsigned int away = distance(near->wanted, name);
	size_t at = near->count;

	for (size_t i = 0; away != FAR && i < near->count; i++)
		if (!strncmp(near->names[i], name, NEAR_NAME_SIZE - 1))
			return;
	if (away == FAR || (at == NEAR_COUNT && near->distances[--at] <= away))
		return;
	near->count = at + 1;
	for (; at && near->distances[at - 1] > away; at--) {
		near->distances[at] = near->distances[at - 1];
		memcpy(near->names[at], near->names[at - 1], NEAR_NAME_SIZE);
	}
	near->distances[at] = away;
	snprintf(near->names[at], NEAR_NAME_SIZE, "%s", name);
}

char *near_text(const struct near_names *near, char out[NEAR_TEXT_SIZE])
{
	char *end = out;

	for (size_t i = 0; i < near->count; i++)
		end = stpcpy(stpcpy(end, i ? ", " : " (did you mean "), near->names[i]);
	stpcpy(end, near->count ? "?)" : "");
	return out;
}

/* SPDX-License-Identifier: MIT */
/* One record that is added up from others, by the roles of its fields. */
#ifndef REPLAY_SUM_H
#define REPLAY_SUM_H

#include "replay/decode.h"

/* A field's value, in a third of the room: a long run has tens of thousands of sums. */
struct sum_cell {
	enum value_state state;
	union {
		u64 number;
		char *text;
		json_t *json; /* for lists, counts and buckets */
	};
};

struct sum {
	const struct record_type *type;
	u64 key;
	long double squares; /* of a distribution's lengths */
	struct sum_cell cells[];
};

/* A hash of the key fields of @type, as @record has them. @record may be of another type. */
u64 sum_key(const struct record_type *type, const struct record *record);

/* Returns an empty sum, or NULL if memory ran out. */
struct sum *sum_new(const struct record_type *type, u64 key);
void sum_free(void *sum);

/*
 * Adds the fields that @record shares with the sum's type. A list that is not summed is taken from
 * @object, the JSON that @record was decoded from, unless that is NULL. Returns 0 or -ENOMEM.
 */
int sum_add(struct sum *sum, const struct record *record, json_t *object);

/* These two are for a numeric field. The second does nothing if the type has no such field. */
u64 sum_number(const struct sum *sum, const char *name);
void sum_set(struct sum *sum, const char *name, u64 number);

/* Fills @out, which is zero or has been used, and lasts as long as @sum. Returns 0 or -ENOMEM. */
int sum_read(const struct sum *sum, struct decoded *out);

#endif

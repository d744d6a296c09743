/* SPDX-License-Identifier: MIT */
/* From a line's JSON to a record. */
#ifndef REPLAY_DECODE_H
#define REPLAY_DECODE_H

#include <jansson.h>

#include "records/record.h"
#include "util/vec.h"

struct decoded {
	struct record record;
	struct vec blocks; /* what its values point to, beside the JSON */
	char fault[160];   /* after -EINVAL */
};

/*
 * Fills @decoded, which is zero or has been used, for a record of @type. It lasts as long as
 * @object. Returns 0, -EINVAL or -ENOMEM.
 */
int decode_record(struct decoded *decoded, const struct record_type *type, json_t *object);

/* The same for one value, which may point into @json and into @decoded's blocks. */
int decode_value(struct decoded *decoded, enum field_kind kind, json_t *json, struct value *value);

void decoded_clear(struct decoded *decoded);

/* The place of a field among those of @type, or -1 if it has none of that name. */
int field_index(const struct record_type *type, const char *name);

/* Does nothing if the record's type has no such field. */
void field_set(struct record *record, const char *name, struct value value);

#endif

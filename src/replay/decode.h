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

#endif

/* SPDX-License-Identifier: MIT */
/* Turns the JSON object on one line of a saved run into a record. */
#pragma once

#include <jansson.h>

#include "records/record.h"
#include "util/vec.h"

struct decoded {
	struct record record;
	struct vec blocks; /* allocations that the values point to; the owner frees them */
	char fault[160];   /* after -EINVAL, what is wrong with the record */
};

/*
 * Fills @decoded, which is zeroed or was filled before, with a record of @type. The record points
 * into @object, which must outlive it. Returns 0, -EINVAL or -ENOMEM.
 */
int decode_record(struct decoded *decoded, const struct record_type *type, json_t *object);

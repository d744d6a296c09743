// SPDX-License-Identifier: MIT
#include "records/record.h"

#include <stdio.h>
#include <stdlib.h>

#define AS_TEXT(name) #name,

const char *const field_names[FIELD_IDS] = { "", FIELD_NAMES(AS_TEXT) };
const char *const type_names[TYPE_IDS] = { "", TYPE_NAMES(AS_TEXT) };

static const struct value absent;

static unsigned int id_named(const char *const *names, unsigned int count, const char *name)
{
	while (--count && strcmp(names[count], name) != 0)
		;
	return count;
}

enum field_id field_named(const char *name)
{
	return id_named(field_names, FIELD_IDS, name);
}

enum type_id type_named(const char *name)
{
	return id_named(type_names, TYPE_IDS, name);
}

/* The position of @field, or the count of fields if @type lacks it. */
static size_t position_of(const struct record_type *type, enum field_id field)
{
	size_t at = 0;

	while (at < type->field_count && type->fields[at].id != field)
		at++;
	return at;
}

bool type_has(const struct record_type *type, enum field_id field)
{
	return position_of(type, field) < type->field_count;
}

const struct value *record_find(const struct record *record, enum field_id field)
{
	size_t at = position_of(record->type, field);

	return at < record->type->field_count ? &record->values[at] : &absent;
}

const struct value *record_get(const struct record *record, enum field_id field)
{
	const struct value *value = record_find(record, field);

	if (value == &absent && getenv("PROCSTAT_STRICT")) {
		fprintf(stderr, "procstat: a %s record has no field \"%s\"\n",
			type_names[record->type->id], field_names[field]);
		abort();
	}
	return value;
}

struct value *record_field(struct record *record, enum field_id field)
{
	/* A caller may go on to write the fields that follow, as for a distribution. */
	static struct value dropped[RECORD_MAX_FIELDS];
	const struct value *value = record_get(record, field);

	return value == &absent ? dropped : &record->values[value - record->values];
}

struct record record_as(const struct record_type *type, const struct record *record)
{
	struct record converted = { .type = type };

	for (size_t i = 0; i < type->field_count; i++)
		converted.values[i] = *record_find(record, type->fields[i].id);
	return converted;
}

const char *record_text(const struct record *record, enum field_id field)
{
	const char *text = record_get(record, field)->text;

	return text ? text : "-";
}

bool record_lists(const struct record *record, enum field_id field, const char *text)
{
	const struct value *list = record_get(record, field);

	for (size_t i = 0; i < list->number; i++)
		if (!strcmp(list->texts[i], text))
			return true;
	return false;
}

// SPDX-License-Identifier: MIT
#include "records/record.h"

#include <assert.h>
#include <string.h>

bool record_is(const struct record *record, const char *type)
{
	return !strcmp(record->type->name, type);
}

static const struct value absent;

const struct value *record_get(const struct record *record, const char *name)
{
	for (size_t i = 0; i < record->type->field_count; i++)
		if (!strcmp(record->type->fields[i].name, name))
			return &record->values[i];
	return &absent;
}

struct record record_as(const struct record_type *type, const struct record *record)
{
	struct record converted = { .type = type };

	for (size_t i = 0; i < type->field_count; i++)
		converted.values[i] = *record_get(record, type->fields[i].name);
	return converted;
}

struct value *record_field(struct record *record, const char *name)
{
	const struct value *value = record_get(record, name);

	assert(value != &absent);
	return &record->values[value - record->values];
}

bool record_has(const struct record *record, const char *name)
{
	return record_get(record, name)->state == VALUE_SET;
}

u64 record_number(const struct record *record, const char *name)
{
	return record_get(record, name)->number;
}

bool record_lists(const struct record *record, const char *list, const char *text)
{
	const struct value *value = record_get(record, list);

	for (size_t i = 0; i < value->number; i++)
		if (!strcmp(value->texts[i], text))
			return true;
	return false;
}

const char *record_text(const struct record *record, const char *name)
{
	const char *text = record_get(record, name)->text;

	return text ? text : "-";
}

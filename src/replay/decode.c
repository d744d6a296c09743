// SPDX-License-Identifier: MIT
#include "replay/decode.h"

#include <string.h>

#include "util/duration.h"
#include "util/text.h"

static const char *const kind_names[] = {
	[FIELD_NUMBER] = "a whole number of 0 or more",
	[FIELD_FLAG] = "true or false",
	[FIELD_TEXT] = "a string",
	[FIELD_LIST] = "a list of strings",
	[FIELD_COUNTS] = "an object of counts",
	[FIELD_BUCKETS] = "a list of [low_ns, high_ns, count]",
	[FIELD_NUMBERS] = "a list of counts",
	[FIELD_REAL] = "a number",
};

_Static_assert(ARRAY_SIZE(kind_names) == FIELD_KINDS, "a kind of field has no name");

/* A tool that keeps numbers as doubles may write a whole one as 1e+16. */
static int read_number(const json_t *json, u64 *number)
{
	double real = json_number_value(json);

	if (!json_is_number(json) || real < 0 || (json_is_real(json) && real >= 0x1p63))
		return -EINVAL;
	*number = json_is_integer(json) ? (u64)json_integer_value(json) : (u64)real;
	return json_is_integer(json) || (double)*number == real ? 0 : -EINVAL;
}

/*
 * Invalid UTF-8 was saved as \xNN. This restores the bytes, so that a name is shortened and laid
 * out as it was in the live run.
 */
static int read_text(struct decoded *decoded, const json_t *json, const char **text)
{
	char *copy;

	*text = json_string_value(json);
	if (!*text || !strchr(*text, '\\'))
		return *text ? 0 : -EINVAL;
	copy = vec_push_new(&decoded->blocks, strlen(*text) + 1);
	if (!copy)
		return -ENOMEM;
	*text = text_from_utf8(memcpy(copy, *text, strlen(*text)));
	return 0;
}

static int read_bucket(const json_t *json, struct bucket *bucket)
{
	if (read_number(json_array_get(json, 0), &bucket->low_ns) ||
	    read_number(json_array_get(json, 1), &bucket->high_ns))
		return -EINVAL;
	return read_number(json_array_get(json, 2), &bucket->count);
}

static int read_array(struct decoded *decoded, enum field_kind kind, const json_t *json,
		      struct value *value)
{
	size_t count = json_array_size(json);
	void *items = vec_push_new(&decoded->blocks, (count + 1) * sizeof(struct bucket));
	int result = !json_is_array(json) ? -EINVAL : items ? 0 : -ENOMEM;

	*value = kind == FIELD_LIST    ? value_list(items, count) :
		 kind == FIELD_BUCKETS ? value_buckets(items, count) :
					 value_counts(NULL, items, count);
	for (size_t i = 0; !result && i < count; i++) {
		const json_t *item = json_array_get(json, i);

		result = kind == FIELD_LIST ? read_text(decoded, item, (const char **)items + i) :
			 kind == FIELD_BUCKETS ? read_bucket(item, (struct bucket *)items + i) :
						 read_number(item, (u64 *)items + i);
	}
	return result;
}

static int read_counts(struct decoded *decoded, json_t *json, struct value *value)
{
	size_t room = json_object_size(json) + 1;
	const char **names = vec_push_new(&decoded->blocks, room * sizeof(*names)), *name;
	u64 *counts = vec_push_new(&decoded->blocks, room * sizeof(*counts));
	const json_t *count;

	if (!names || !counts)
		return -ENOMEM;
	*value = value_counts(names, counts, 0);
	json_object_foreach(json, name, count) {
		names[value->number] = name;
		if (read_number(count, &counts[value->number++]))
			return -EINVAL;
	}
	return json_is_object(json) ? 0 : -EINVAL;
}

static int decode_value(struct decoded *decoded, enum field_kind kind, json_t *json,
			struct value *value)
{
	value->state = !json ? VALUE_ABSENT : json_is_null(json) ? VALUE_NULL : VALUE_SET;
	if (value->state != VALUE_SET)
		return 0;
	switch (kind) {
	case FIELD_NUMBER:
		return read_number(json, &value->number);
	case FIELD_FLAG:
		value->number = json_is_true(json);
		return json_is_boolean(json) ? 0 : -EINVAL;
	case FIELD_TEXT:
		return read_text(decoded, json, &value->text);
	case FIELD_COUNTS:
		return read_counts(decoded, json, value);
	default:
		return read_array(decoded, kind, json, value);
	}
}

static int refuse(struct decoded *decoded, const char *field, const char *wanted)
{
	snprintf(decoded->fault, sizeof(decoded->fault), "\"%s\" of this %s record is not %s",
		 field, type_names[decoded->record.type->id], wanted);
	return -EINVAL;
}

static int read_timeframe(struct decoded *decoded, const json_t *object)
{
	const char *name = json_string_value(json_object_get(object, "scope"));
	struct timeframe *timeframe = &decoded->record.timeframe;

	for (enum timeframe_scope scope = SCOPE_INTERVAL; name && scope <= SCOPE_TOTAL; scope++)
		if (!strcmp(name, scope_name(scope)))
			timeframe->scope = scope;
	if (!timeframe->scope)
		return refuse(decoded, "scope", "interval or total");
	if (read_number(json_object_get(object, "span_ns"), &timeframe->ns))
		return refuse(decoded, "span_ns", kind_names[FIELD_NUMBER]);
	return 0;
}

int decode_record(struct decoded *decoded, const struct record_type *type, json_t *object)
{
	const char *date = json_string_value(json_object_get(object, "time"));
	uint64_t time;

	vec_clear(&decoded->blocks, free);
	decoded->record = (struct record){ .type = type };
	if (!date || date_parse(date, &time))
		return refuse(decoded, "time", "a date by RFC 3339");
	decoded->record.time = time;
	for (size_t i = 0; i < type->field_count; i++) {
		const struct field *field = &type->fields[i];
		json_t *json = json_object_get(object, field_names[field->id]);
		int result = decode_value(decoded, field->kind, json, &decoded->record.values[i]);

		if (result == -EINVAL)
			return refuse(decoded, field_names[field->id], kind_names[field->kind]);
		if (result)
			return result;
	}
	return type->scoped ? read_timeframe(decoded, object) : 0;
}

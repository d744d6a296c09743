// SPDX-License-Identifier: MIT
/* The JSON Lines report: each record, unchanged, as one object on one line. */
#include <jansson.h>
#include <string.h>

#include "reports/reports.h"
#include "util/duration.h"
#include "util/text.h"

/* Only ASCII is written, so that a name cannot send control codes to a terminal. */
#define STYLE (JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(12))

static json_t *from_text(const char *text)
{
	size_t size = ESCAPED_SIZE(strlen(text));
	char *valid = malloc(size);
	json_t *string = valid ? json_string(text_to_utf8(valid, size, text)) : NULL;

	free(valid);
	return string;
}

static json_t *from_item(enum field_kind kind, const struct value *value, size_t i)
{
	if (kind == FIELD_LIST)
		return from_text(value->texts[i]);
	if (kind != FIELD_BUCKETS)
		return json_integer((json_int_t)value->counts[i]);
	return json_pack("[III]", (json_int_t)value->buckets[i].low_ns,
			 (json_int_t)value->buckets[i].high_ns,
			 (json_int_t)value->buckets[i].count);
}

static json_t *from_several(enum field_kind kind, const struct value *value)
{
	json_t *all = kind == FIELD_COUNTS ? json_object() : json_array();

	for (size_t i = 0; i < value->number; i++) {
		json_t *item = from_item(kind, value, i);

		if (kind == FIELD_COUNTS ? json_object_set_new(all, value->texts[i], item) :
					   json_array_append_new(all, item)) {
			json_decref(all);
			return NULL;
		}
	}
	return all;
}

static json_t *from_value(enum field_kind kind, const struct value *value)
{
	if (value->state == VALUE_NULL)
		return json_null();
	switch (kind) {
	case FIELD_NUMBER:
		return json_integer((json_int_t)value->number);
	case FIELD_REAL:
		return json_real(value_as_real(value));
	case FIELD_FLAG:
		return json_boolean(value->number);
	case FIELD_TEXT:
		return from_text(value->text);
	default:
		return from_several(kind, value);
	}
}

char *json_of_value(enum field_kind kind, const struct value *value)
{
	json_t *json = from_value(kind, value);
	char *text = json_dumps(json, STYLE | JSON_ENCODE_ANY);

	json_decref(json);
	return text;
}

static int put(struct report *report, const struct record *record)
{
	const struct record_type *type = record->type;
	char date[DATE_SIZE], *line;
	json_t *object = json_pack("{ssss}", "type", type_names[type->id], "time",
				   date_format(date, record->time));
	int failed = 0;

	if (record->timeframe.scope != SCOPE_NONE)
		failed = json_object_update_new(
			object, json_pack("{sssI}", "scope", scope_name(record->timeframe.scope),
					  "span_ns", (json_int_t)record->timeframe.ns));
	for (size_t i = 0; !failed && i < type->field_count; i++)
		if (record->values[i].state != VALUE_ABSENT)
			failed = json_object_set_new(
				object, field_names[type->fields[i].id],
				from_value(type->fields[i].kind, &record->values[i]));
	line = failed ? NULL : json_dumps(object, STYLE);
	json_decref(object);
	if (!line)
		return -ENOMEM;
	fprintf(report->file, "%s\n", line);
	free(line);
	return 0;
}

const struct report_ops json_report = { .name = "json", .put = put };

// SPDX-License-Identifier: MIT
#include "tracefs/decode.h"

#include <string.h>

static int parse(struct decoder *decoder, struct event_format *format)
{
	const struct event_spec *spec = &format->spec;
	int size = 0;
	char *text = tracefs_event_file_read(NULL, spec->system, spec->name, "format", &size);

	if (!text)
		return errno == EMFILE || errno == ENOMEM ? -errno : -ENOENT;
	/*
	 * Parsing fails on a "print fmt" that is too new for the library, but the fields are good.
	 */
	tep_parse_format(decoder->tep, &format->parsed, text, (unsigned long)size, spec->system);
	free(text);
	if (!format->parsed)
		return -ENOENT;
	for (int i = 0; i < SPEC_FIELDS && spec->fields[i]; i++) {
		bool optional = spec->fields[i][0] == '?';

		format->fields[i] = tep_find_any_field(format->parsed, spec->fields[i] + optional);
		if (!format->fields[i] && !optional)
			return -ENOENT;
	}
	decoder->id = tep_find_common_field(format->parsed, "common_type");
	decoder->tid = tep_find_common_field(format->parsed, "common_pid");
	return 0;
}

int decoder_add(struct decoder *decoder, const struct event_spec *spec)
{
	struct event_format *format = calloc(1, sizeof(*format));
	int result;

	tep_set_loglevel(TEP_LOG_NONE);
	if (!decoder->tep)
		decoder->tep = tep_alloc();
	if (format)
		format->spec = *spec;
	result = format && decoder->tep ? parse(decoder, format) : -ENOMEM;
	while (!result && decoder->formats.count <= (size_t)format->parsed->id)
		result = vec_push(&decoder->formats, NULL);
	if (result) {
		free(format);
		return result;
	}
	free(decoder->formats.items[format->parsed->id]);
	decoder->formats.items[format->parsed->id] = format;
	return 0;
}

int decoder_enable(struct decoder *decoder, struct tracefs_instance *instance,
		   const struct event_spec *specs, struct error *error)
{
	for (; specs->name; specs++) {
		int result = decoder_add(decoder, specs);
		char file[SETTING_SIZE];

		if (result == -ENOENT && specs->optional)
			continue;
		snprintf(file, sizeof(file), "events/%s/%s/enable", specs->system, specs->name);
		if (!result)
			result = setting_write(instance, file, "1");
		if (result)
			return setting_failure(specs->name, result, error);
	}
	return 0;
}

bool decoder_has_field(const struct decoder *decoder, const char *system, const char *name,
		       const char *field)
{
	struct tep_event *event = tep_find_event_by_name(decoder->tep, system, name);

	return event && tep_find_field(event, field);
}

bool decoder_read(const struct decoder *decoder, const struct trace_record *record,
		  struct trace_event *event)
{
	u64 id = field_number(record, decoder->id);

	event->record = record;
	event->format = id < decoder->formats.count ? decoder->formats.items[id] : NULL;
	event->tid = (u32)field_number(record, decoder->tid);
	return event->format;
}

void decoder_release(struct decoder *decoder)
{
	vec_clear(&decoder->formats, free);
	if (decoder->tep)
		tep_free(decoder->tep);
}

/*
 * This runs millions of times a second. The trace records are this machine's own, so it swaps no
 * bytes.
 */
u64 field_number(const struct trace_record *record, const struct tep_format_field *field)
{
	const u8 *at;
	u16 half;
	u32 word;
	u64 whole;

	if (!field || (u32)(field->offset + field->size) > record->size)
		return 0;
	at = record->data + field->offset;
	switch (field->size) {
	case sizeof(half):
		memcpy(&half, at, sizeof(half));
		return half;
	case sizeof(word):
		memcpy(&word, at, sizeof(word));
		return word;
	case sizeof(whole):
		memcpy(&whole, at, sizeof(whole));
		return whole;
	default:
		return *at;
	}
}

const char *field_text(const struct trace_record *record, const struct tep_format_field *field)
{
	u32 offset, size;

	if (!field)
		return NULL;
	offset = (u32)field->offset;
	size = (u32)field->size;
	if (field->flags & TEP_FIELD_IS_DYNAMIC) {
		u32 place = (u32)field_number(record, field);

		offset = (field->flags & TEP_FIELD_IS_RELATIVE ? offset + size : 0) +
			 (place & 0xffff);
		size = place >> 16;
	}
	if (offset + size > record->size || !memchr(record->data + offset, '\0', size))
		return NULL;
	return (const char *)record->data + offset;
}

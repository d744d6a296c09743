// SPDX-License-Identifier: MIT
#include "replay/reader.h"

#include <stdarg.h>
#include <string.h>

#include "records/framing.h"
#include "util/text.h"

#define LONGEST_LINE (16U << 20)
#define BLANKS " \t\r\x1a"

int reader_refuse(const struct reader *reader, struct error *error, const char *remedy,
		  const char *cause, ...)
{
	char text[256];
	va_list args;

	va_start(args, cause);
	vsnprintf(text, sizeof(text), cause, args);
	va_end(args);
	return error_set(error, -EINVAL, remedy, "%s, line %llu: %s", reader->name,
			 reader->line_number, text);
}

static int refuse_copy(const struct reader *reader, struct error *error)
{
	return error_set(error, -EIO, "save it in a file, and give that",
			 "cannot keep a copy of %s: %s", reader->name, strerror(errno));
}

int reader_rewind(struct reader *reader, struct error *error)
{
	if (!reader->line_number) {
		reader->origin = ftello(reader->text);
		reader->copy = reader->origin < 0 ? tmpfile() : NULL;
		return reader->origin < 0 && !reader->copy ? refuse_copy(reader, error) : 0;
	}
	if (reader->copy) {
		if (fflush(reader->copy) || ferror(reader->copy))
			return refuse_copy(reader, error);
		fclose(reader->text);
		reader->text = reader->copy;
		reader->copy = NULL;
		reader->origin = 0;
	}
	reader->line_number = 0;
	fseeko(reader->text, reader->origin, SEEK_SET);
	return 0;
}

/* Unlike getline(), this refuses a line past LONGEST_LINE, and takes a lone CR as a line's end. */
static int read_line(struct reader *reader, size_t *length, struct error *error)
{
	int byte;

	*length = 0;
	/* Only the pages that a line reaches take up memory. */
	if (!reader->line)
		reader->line = malloc(LONGEST_LINE);
	if (!reader->line)
		return error_no_memory(error);
	reader->line_number++;
	while ((byte = getc_unlocked(reader->text)) != EOF && byte != '\n' && byte != '\r') {
		reader->line[(*length)++] = (char)byte;
		if (*length + 1 >= LONGEST_LINE)
			return reader_refuse(reader, error, A_SAVED_RUN,
					     "longer than the limit of 16 MiB");
		if (reader->line_number == 1 && *length == strlen(BYTE_ORDER_MARK) &&
		    !memcmp(reader->line, BYTE_ORDER_MARK, *length))
			*length = 0;
	}
	reader->line[*length] = '\0';
	reader->finished = byte != EOF;
	if (byte == '\r' && (byte = getc_unlocked(reader->text)) != '\n')
		ungetc(byte, reader->text);
	if (ferror(reader->text))
		return reader_refuse(reader, error, A_SAVED_RUN, "cannot be read: %s",
				     strerror(errno));
	if (reader->copy)
		fprintf(reader->copy, "%s\n", reader->line);
	return 0;
}

/*
 * Whether the rest of the file is blanks and zeros. A file can end in zeros after a crash, and an
 * editor may have added a newline after a half-written last line.
 */
static bool only_blanks_follow(struct reader *reader)
{
	int byte = 0;

	for (u32 seen = 0; byte != EOF && seen < LONGEST_LINE; seen++)
		if ((byte = getc_unlocked(reader->text)) > 0 && !strchr(BLANKS "\n", byte))
			return false;
	return byte == EOF;
}

static int refuse_syntax(const struct reader *reader, size_t length, const json_error_t *fault,
			 struct error *error)
{
	if (text_starts(reader->line, "\x1f\x8b"))
		return reader_refuse(reader, error, "pipe it from zcat to procstat --replay -",
				     "this is compressed");
	/* After the first record, a zero byte is the mark of a crash and not of UTF-16. */
	if (!text_is_utf8(reader->line, reader->object ? strlen(reader->line) : length))
		return reader_refuse(reader, error, CONVERT_TO_UTF8, "this is not UTF-8 text");
	if (!reader->object &&
	    (text_starts(reader->line, "procstat: ") || text_starts(reader->line, "Summary of ")))
		return reader_refuse(reader, error,
				     "save the next run with -o FILE.jsonl or --format json",
				     "this is procstat's text, which cannot be replayed");
	if (!strcmp(reader->line, "{") || !strcmp(reader->line, "["))
		return reader_refuse(reader, error, "put each record on one line, as jq -c does",
				     "this JSON is spread over several lines");
	return reader_refuse(reader, error,
			     reader->object ? "mend or delete that line" : A_SAVED_RUN,
			     "not JSON (%s, at column %d)", fault->text, fault->column);
}

/* Parses the next line that is not blank into `object`. Returns what reader_next() does. */
static int parse_line(struct reader *reader, struct error *error)
{
	json_error_t fault;
	json_t *object;
	size_t length;

	do {
		int result = read_line(reader, &length, error);

		if (result)
			return result;
		while (length && !reader->line[length - 1])
			length--;
	} while (strspn(reader->line, BLANKS) == length && reader->finished);
	if (strspn(reader->line, BLANKS) == length)
		return 0;
	object = json_loadb(reader->line, length, JSON_DECODE_ANY, &fault);
	if (!object && reader->object && reader->line[strspn(reader->line, BLANKS)] == '{' &&
	    (!reader->finished || (size_t)fault.position >= length) && only_blanks_follow(reader))
		return 0;
	if (!object)
		return refuse_syntax(reader, length, &fault, error);
	json_decref(reader->object);
	reader->object = object;
	return 1;
}

/* This is checked before the `start` record is decoded, as a newer schema may have changed it. */
static int check_schema(const struct reader *reader, struct error *error)
{
	double schema = json_number_value(json_object_get(reader->object, "schema"));

	if (schema > SCHEMA_VERSION)
		return reader_refuse(reader, error, "replay it with a newer procstat",
				     "this run has schema %g, and this release reads up to %d",
				     schema, SCHEMA_VERSION);
	return schema >= 1 ? 0 :
			     reader_refuse(reader, error, A_SAVED_RUN,
					   "this start record names no schema");
}

int reader_next(struct reader *reader, struct error *error)
{
	const struct record_type *type = NULL;
	int result;

	while (!type) {
		const char *name;

		result = parse_line(reader, error);
		if (result <= 0)
			return result;
		name = json_string_value(json_object_get(reader->object, "type"));
		if (!name)
			return reader_refuse(reader, error, A_SAVED_RUN,
					     "not a record, for it has no \"type\"");
		type = record_type_of(reader->views, type_named(name));
	}
	if (type->id == T_start && check_schema(reader, error))
		return -EINVAL;
	result = decode_record(&reader->decoded, type, reader->object);
	if (result == -EINVAL)
		return reader_refuse(reader, error, "mend or delete that line", "%s",
				     reader->decoded.fault);
	return result ? error_no_memory(error) : 1;
}

void reader_release(struct reader *reader)
{
	if (reader->text)
		fclose(reader->text);
	if (reader->copy)
		fclose(reader->copy);
	free(reader->line);
	json_decref(reader->object);
	vec_clear(&reader->decoded.blocks, free);
}

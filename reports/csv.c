// SPDX-License-Identifier: MIT
/* CSV by RFC 4180: the records of one type, with a column for each of its fields. */
#include <string.h>

#include "reports/phrases.h"
#include "reports/reports.h"
#include "util/text.h"

static const char *quote(char byte)
{
	return byte == '"' ? "\"\"" : NULL;
}

/*
 * A spreadsheet evaluates a cell that begins like a formula, even in quotes, so such text gets an
 * apostrophe in front. So does text that begins with an apostrophe, which lets a program always
 * strip one leading apostrophe.
 */
static void write_text(FILE *file, const char *text)
{
	char first = text[strspn(text, " ")];
	const char *quotes = strpbrk(text, "\",; ") ? "\"" : "";

	fprintf(file, "%s%s", quotes, first && strchr("=+-@'", first) ? "'" : "");
	text_write(file, text, quote);
	fputs(quotes, file);
}

static int write_value(FILE *file, enum field_kind kind, const struct value *value)
{
	char *json = kind == FIELD_TEXT ? NULL : json_of_value(kind, value);

	if (kind != FIELD_TEXT && !json)
		return -ENOMEM;
	write_text(file, json ? json : value->text);
	free(json);
	return 0;
}

static void write_heading(FILE *file, const struct record_type *type)
{
	fputs(type->scoped ? "time,scope,span_ns" : "time", file);
	for (size_t i = 0; i < type->field_count; i++)
		fprintf(file, ",%s", field_names[type->fields[i].id]);
	fputs("\r\n", file);
}

static int put(struct report *report, const struct record *record)
{
	const struct record_type *type = report->table;
	bool *has_heading = report->state;
	char date[DATE_SIZE];

	if (!*has_heading)
		write_heading(report->file, type);
	*has_heading = true;
	if (record_is(record, T_end))
		notice_losses(report->views, record);
	if (record->type != type)
		return 0;
	fputs(date_format(date, record->time), report->file);
	if (type->scoped)
		fprintf(report->file, ",%s,%llu", scope_name(record->timeframe.scope),
			record->timeframe.ns);
	for (size_t i = 0; i < type->field_count; i++) {
		fputc(',', report->file);
		if (record->values[i].state == VALUE_SET &&
		    write_value(report->file, type->fields[i].kind, &record->values[i]))
			return -ENOMEM;
	}
	fputs("\r\n", report->file);
	return 0;
}

const struct report_ops csv_report = { .name = "csv", .state_size = sizeof(bool), .put = put };

// SPDX-License-Identifier: MIT
#include "reports/html/document.h"

#include "reports/html/escape.h"
#include "reports/html/table.h"

#define LEAST_TOP 500 /* rows kept despite --top, as tables here scroll and can be sorted */
#define HEADING "<h2>"

/*
 * Embeds a file as a string. It is aligned because the compiler may assume that an array is, and on
 * arm64 lld then refuses to link one that is not.
 */
#define EMBED(name, path)                                                                      \
	extern const char(name)[];                                                             \
	__asm__(".pushsection .rodata\n.balign 16\n" #name ": .incbin \"" path "\"\n.byte 0\n" \
		".popsection")

EMBED(html_style, "reports/html/page.css");
EMBED(html_script, "reports/html/page.js");

int document_open_tables(struct table_set *set, const struct view *const *views, size_t top)
{
	*set = (struct table_set){ .top = top ? max_u64(top, LEAST_TOP) : 0,
				   .powers = true,
				   .wide = true,
				   .summary_only = true };
	return table_set_open(set, views);
}

int document_begin(struct document *document, const char *title)
{
	FILE *file = document->file;

	fputs("<!DOCTYPE html>\n<html lang=en>\n<meta charset=utf-8>\n"
	      "<meta name=viewport content='width=device-width'>\n"
	      "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; "
	      "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n",
	      file);
	html_text(file, "<title>procstat: ", title, "</title>\n");
	fprintf(file, "<style>\n%s</style>\n", html_style);
	html_text(file, "<h1><span>procstat</span> ", title, "</h1>\n");
	document->body = open_memstream(&document->text, &document->size);
	return document->body ? 0 : -ENOMEM;
}

/* A run's own text is escaped, so every heading in the body is one of procstat's. */
int document_end(struct document *document)
{
	const char *at, *heading;
	FILE *file = document->file;
	int number = 0;

	if (!text_close(document->body, &document->text))
		return -ENOMEM;
	fputs("<nav>\n", file);
	for (at = document->text; (at = strstr(at, HEADING));) {
		at += strlen(HEADING);
		/* What follows a comma or a colon only explains the title. */
		fprintf(file, "<a href=#s%d>%.*s</a>\n", ++number, (int)strcspn(at, "<,:"), at);
	}
	fputs("</nav>\n", file);
	number = 0;
	for (at = document->text; (heading = strstr(at, HEADING)); at = heading + strlen(HEADING)) {
		fwrite(at, 1, (size_t)(heading - at), file);
		fprintf(file, "<a id=s%d></a>" HEADING, ++number);
	}
	fprintf(file, "%s<script>\n%s</script>\n</html>\n", at, html_script);
	free(document->text);
	return 0;
}

bool document_draw_tables(FILE *file, const struct table_set *set, bool leading)
{
	struct table *table;
	bool any = false;

	vec_for_each(table, &set->tables) {
		if (!table->rows.count || table->layout.leads != leading)
			continue;
		table_finish(table);
		html_table(file, table);
		any = true;
	}
	return any;
}

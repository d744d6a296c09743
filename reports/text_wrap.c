// SPDX-License-Identifier: MIT
#include "reports/text_wrap.h"

#include <string.h>

#include "util/text.h"

#define SENTENCE_BYTES 512
#define PARAGRAPH_BYTES 1024
#define HANGING_INDENT 4

void text_draw_sentence(FILE *file, const char *raw)
{
	char text[ESCAPED_SIZE(SENTENCE_BYTES)];
	const char *rest = text_escape_some(text, sizeof(text), raw);
	int used = 0;

	for (char *phrase = text, *next; phrase; phrase = next) {
		next = strstr(phrase, ", ");
		if (next) {
			next[1] = '\0';
			next += 2;
		}
		if (used + 1 + text_width(phrase) > PAGE_WIDTH && used) {
			fprintf(file, "\n%*s", HANGING_INDENT, "");
			used = HANGING_INDENT;
		} else if (used) {
			used += fprintf(file, " ");
		}
		fputs(phrase, file);
		used += text_width(phrase);
	}
	fputs(*rest ? "...\n" : "\n", file);
}

/* The end of the shell word that @text begins with. */
static char *end_of_word(char *text)
{
	for (bool quoted = false; *text && (quoted || *text != ' '); text++) {
		if (!quoted && *text == '\\' && text[1])
			text++;
		else if (*text == '\'')
			quoted = !quoted;
	}
	return text;
}

/* Writes @word after a space, or on a new line. A line that is broken ends in @ending. */
static void draw_word(FILE *file, const char *word, const char *ending, int indent, int *used)
{
	if (*used > indent && *used + 1 + text_width(word) + (int)strlen(ending) > PAGE_WIDTH) {
		fprintf(file, "%s\n%*s", ending, indent, "");
		*used = indent;
	}
	fprintf(file, "%s%s", *used ? " " : "", word);
	*used += !!*used + text_width(word);
}

void text_draw_command(FILE *file, char *command, int indent)
{
	char *word = command;

	for (int used = indent, more = true; more; word += strlen(word) + 1) {
		char *end = end_of_word(word);

		more = *end != '\0';
		*end = '\0';
		draw_word(file, word, " \\", indent, &used);
	}
	fputc('\n', file);
}

void text_draw_paragraph(FILE *file, const char *raw, int indent)
{
	char text[ESCAPED_SIZE(PARAGRAPH_BYTES)], *rest = text_escape(text, sizeof(text), raw);

	for (int used = indent; rest;)
		draw_word(file, strsep(&rest, " "), "", indent, &used);
	fputc('\n', file);
}

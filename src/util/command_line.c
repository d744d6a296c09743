// SPDX-License-Identifier: MIT
#include "util/command_line.h"

#include <stdlib.h>
#include <string.h>

#include "util/text.h"

#define ELLIPSIS "..."
#define ELLIPSIS_WIDTH 3

/*
 * Returns @path from the last slash before the name that ends at @end. Returns all of @path if
 * "..." would be no shorter than the directories that it replaces.
 */
static const char *drop_directories(const char *path, const char *end)
{
	const char *slash;

	while (end > path && end[-1] == '/')
		end--;
	slash = memrchr(path, '/', (size_t)(end - path));
	return slash && slash - path > ELLIPSIS_WIDTH ? slash : path;
}

/* @arguments is empty, or begins with a space. */
static void write_end(FILE *file, const char *program, const char *arguments, int width)
{
	const char *name = program, *tail;

	/* If the line must be shortened, a program's path may take up to half of it. */
	if (text_width(program) + text_width(arguments) > width && text_width(program) > width / 2)
		name = drop_directories(program, program + strlen(program));
	if (name != program)
		width -= fprintf(file, ELLIPSIS);
	if (text_width(name) > width - (*arguments ? 1 + ELLIPSIS_WIDTH : 0) &&
	    text_width(name) + text_width(arguments) > width) {
		fprintf(file, "%.*s" ELLIPSIS, (int)text_fit(name, width - ELLIPSIS_WIDTH), name);
		return;
	}
	fputs(name, file);
	width -= text_width(name);
	if (text_width(arguments) <= width) {
		fputs(arguments, file);
		return;
	}
	tail = text_fit_end(arguments, width - 1 - ELLIPSIS_WIDTH);
	/* Begin at a whole word, unless the last one alone is too long. */
	if (strchr(tail, ' '))
		tail = strchr(tail, ' ');
	fprintf(file, " " ELLIPSIS "%s", tail);
}

char *command_line_keep_end(const char *const *words, size_t count, bool truncated, int width)
{
	char *program = text_escape_and_free(strdup(count ? words[0] : ""));
	char *whole = text_escape_and_free(text_join(words, count)), *line = NULL;
	size_t size;
	FILE *file = program && whole ? open_memstream(&line, &size) : NULL;

	if (file) {
		write_end(file, program, whole + strlen(program),
			  truncated ? width - 1 - ELLIPSIS_WIDTH : width);
		fputs(truncated ? " " ELLIPSIS : "", file);
		line = text_close(file, &line);
	}
	free(program);
	free(whole);
	return line;
}

char *command_line_keep_start(char *out, size_t size, const char *line, int width)
{
	const char *end = strchrnul(line, ' '), *name = line;
	size_t room = size - ELLIPSIS_WIDTH, used = 0, fits;

	if (text_escape_some(out, room, line) < end || text_fit(out, width) < strcspn(out, " "))
		name = drop_directories(line, end);
	if (name != line)
		used = (size_t)(stpcpy(out, ELLIPSIS) - out);
	end = text_escape_some(out + used, room - used, name);
	fits = text_fit(out, width);
	if (*end || out[fits])
		stpcpy(out + fits, ELLIPSIS);
	return out;
}

static bool is_printable(const char *word)
{
	while (*word) {
		char shown[256];
		const char *rest = text_escape_some(shown, sizeof(shown), word);

		if (strlen(shown) != (size_t)(rest - word))
			return false;
		word = rest;
	}
	return true;
}

/* Writes $'...'. Its escapes are octal, because shells disagree on where a \xNN ends. */
static void write_with_escapes(FILE *file, const char *word)
{
	fputs("$'", file);
	for (const unsigned char *at = (const unsigned char *)word; *at; at++) {
		if (*at == '\n' || *at == '\t')
			fputs(*at == '\n' ? "\\n" : "\\t", file);
		else if (*at < ' ' || *at > '~' || strchr("'\\!", *at))
			fprintf(file, "\\%03o", *at);
		else
			fputc(*at, file);
	}
	fputc('\'', file);
}

static void write_quoted(FILE *file, const char *word)
{
	static const char plain[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789%+,-./:=@_";

	/* zsh expands a word that begins with "=". */
	if (*word && *word != '=' && !word[strspn(word, plain)]) {
		fputs(word, file);
		return;
	}
	if (!is_printable(word)) {
		write_with_escapes(file, word);
		return;
	}
	fputc('\'', file);
	for (; *word; word++) {
		if (*word == '\'')
			fputs("'\\''", file);
		else
			fputc(*word, file);
	}
	fputc('\'', file);
}

char *command_line_quote(const char *const *words, size_t count)
{
	char *text = NULL;
	size_t size = 0;
	FILE *file = open_memstream(&text, &size);

	for (size_t i = 0; file && i < count; i++) {
		fputs(i ? " " : "", file);
		write_quoted(file, words[i]);
	}
	return file ? text_close(file, &text) : NULL;
}

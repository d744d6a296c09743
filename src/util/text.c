// SPDX-License-Identifier: MIT
#include "util/text.h"

#include <ctype.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

/*
 * Reads one character and returns its length, or 0 if the bytes are not UTF-8. mbrtowc() would make
 * valid JSON depend on an installed locale, and it accepts code points past Unicode's last.
 */
static size_t decode(const char *text, uint32_t *code)
{
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const unsigned char *bytes = (const unsigned char *)text;
	size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;

	*code = bytes[0];
	if (bytes[0] < 0x80)
		return 1;
	if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
		return 0;
	*code &= 0x7fU >> length;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (bytes[i] & 0x3f);
	}
	if (*code < least[length] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff))
		return 0;
	return length;
}

bool text_is_utf8(const char *text, size_t size)
{
	uint32_t code;

	for (size_t at = 0, length; at < size; at += length) {
		length = decode(text + at, &code);
		if (!length || !code)
			return false;
	}
	return true;
}

/* C0 and C1 controls, line separators, and the marks that reorder the text around them. */
static bool is_control(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code <= 0x9f) || code == 0x61c || code == 0x200e ||
	       code == 0x200f || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069);
}

/* Copies @text to @out with escapes. Returns the rest of @text that did not fit. */
static const char *copy(char *out, size_t size, const char *text, bool keep_controls)
{
	size_t used = 0;

	while (*text) {
		uint32_t code;
		size_t length = decode(text, &code);
		bool escape = !length || (!keep_controls && is_control(code));
		size_t needed = escape ? 4 : length;

		if (used + needed >= size)
			break;
		if (escape)
			snprintf(out + used, size - used, "\\x%02x", (unsigned char)*text);
		else
			memcpy(out + used, text, length);
		used += needed;
		text += escape ? 1 : length;
	}
	out[used] = '\0';
	return text;
}

char *text_to_utf8(char *out, size_t size, const char *text)
{
	copy(out, size, text, true);
	return out;
}

char *text_escape(char *out, size_t size, const char *text)
{
	copy(out, size, text, false);
	return out;
}

const char *text_escape_some(char *out, size_t size, const char *text)
{
	return copy(out, size, text, false);
}

unsigned char text_escaped_byte(const char *text)
{
	if (strncmp(text, "\\x", 2) != 0 || !isxdigit((unsigned char)text[2]) ||
	    !isxdigit((unsigned char)text[3]))
		return 0;
	return (unsigned char)strtoul((char[]){ text[2], text[3], '\0' }, NULL, 16);
}

/* The same for only what text_to_utf8() writes: a byte of 0x80 or above, in lower case. */
static char high_byte(const char *text)
{
	unsigned char byte = text_escaped_byte(text);

	return (char)(byte >= 0x80 && strspn(text + 2, "0123456789abcdef") >= 2 ? byte : 0);
}

char *text_from_utf8(char *text)
{
	size_t size = strlen(text) + 1, used = 0;
	char *raw = strstr(text, "\\x") ? calloc(2, size) : NULL;

	if (!raw)
		return text;
	for (const char *at = text; *at; at += high_byte(at) ? 4 : 1)
		raw[used++] = (char)(high_byte(at) ? high_byte(at) : *at);
	if (!strcmp(text_to_utf8(raw + size, size, raw), text))
		memcpy(text, raw, used + 1);
	free(raw);
	return text;
}

void text_write(FILE *file, const char *text, const char *(*quote)(char byte))
{
	while (*text) {
		char shown[256];

		text = text_escape_some(shown, sizeof(shown), text);
		for (const char *at = shown; *at; at++) {
			const char *quoted = quote ? quote(*at) : NULL;

			fputs(quoted ? quoted : (char[]){ *at, 0 }, file);
		}
	}
}

/* Moves past one character and returns its width. */
static int advance(const char **text)
{
	uint32_t code;
	size_t length = decode(*text, &code);
	int width = length ? wcwidth((wchar_t)code) : 1;

	*text += length ? length : 1;
	return width < 0 ? 1 : width;
}

int text_width(const char *text)
{
	int width = 0;

	while (*text)
		width += advance(&text);
	return width;
}

size_t text_fit(const char *text, int width)
{
	const char *end = text, *next = text;

	while (*next && (width -= advance(&next)) >= 0)
		end = next;
	return (size_t)(end - text);
}

const char *text_fit_end(const char *text, int width)
{
	for (int left = text_width(text); *text && left > width;)
		left -= advance(&text);
	return text;
}

const char *text_character_start(const char *text, const char *at)
{
	for (int back = 0; back < 3 && at > text && (*at & 0xc0) == 0x80; back++)
		at--;
	return at;
}

char *text_vformat(char *out, size_t size, const char *format, va_list args)
{
	size_t half = (size - sizeof("...")) / 2 - 2;
	va_list again;
	char *whole;
	int length;

	va_copy(again, args);
	length = vsnprintf(out, size, format, args);
	if (length >= (int)size && vasprintf(&whole, format, again) == length) {
		snprintf(out, size, "%.*s...%s",
			 (int)(text_character_start(whole, whole + half) - whole), whole,
			 text_character_start(whole, whole + length - half));
		free(whole);
	}
	va_end(again);
	return out;
}

char *text_format(char *out, size_t size, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	text_vformat(out, size, format, args);
	va_end(args);
	return out;
}

char *text_new(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	if (vasprintf(&text, format, args) < 0)
		text = NULL;
	va_end(args);
	return text;
}

char *text_close(FILE *file, char **text)
{
	if (!fclose(file))
		return *text;
	free(*text);
	return NULL;
}

bool text_next_word(struct word *word, const char *separators)
{
	if (!word->start)
		return false;
	word->start += word->length;
	word->start += strspn(word->start, separators);
	word->length = (int)strcspn(word->start, separators);
	return word->length;
}

bool text_lists(const char *list, const char *word, size_t length)
{
	for (struct word listed = { list }; text_next_word(&listed, " ");)
		if ((size_t)listed.length == length && !strncasecmp(listed.start, word, length))
			return true;
	return false;
}

bool text_same(const char *a, const char *b)
{
	return a && b ? !strcmp(a, b) : a == b;
}

const char *text_basename(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

char *text_join(const char *const *words, size_t count)
{
	size_t size = 1;
	char *joined, *end;

	for (size_t i = 0; i < count; i++)
		size += strlen(words[i]) + 1;
	joined = end = calloc(1, size);
	for (size_t i = 0; joined && i < count; i++)
		end = stpcpy(stpcpy(end, i ? " " : ""), words[i]);
	return joined;
}

char *text_escape_and_free(char *raw)
{
	size_t size = raw ? ESCAPED_SIZE(strlen(raw)) : 0;
	char *escaped = raw ? malloc(size) : NULL;

	if (escaped)
		text_escape(escaped, size, raw);
	free(raw);
	return escaped;
}

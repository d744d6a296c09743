// SPDX-License-Identifier: MIT
#include "util/stream.h"

#include <errno.h>
#include <iconv.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NO_CONVERTER ((iconv_t)-1)
#define LONGEST_CHARACTER 4

/* glibc loads UTF-16 as a module. UCS-2, which lacks only the surrogate pairs, is built in. */
#ifdef STATIC_BUILD
#define WIDE_TEXT "UCS-2"
#else
#define WIDE_TEXT "UTF-16"
#endif

struct text_stream {
	int fd;
	iconv_t converter;
	bool begun;
	char *next;
	size_t left;
	char raw[BUFSIZ];
};

/* Reads until a whole character is buffered or the file ends. False on a read error. */
static bool fill(struct text_stream *self)
{
	ssize_t got = 1;

	self->next = memmove(self->raw, self->next, self->left);
	while (got > 0 && self->left < LONGEST_CHARACTER) {
		got = read(self->fd, self->raw + self->left, sizeof(self->raw) - self->left);
		self->left += got > 0 ? (size_t)got : 0;
	}
	return got >= 0;
}

static bool starts(const struct text_stream *self, const char *bytes)
{
	return self->left >= strlen(bytes) && !memcmp(self->next, bytes, strlen(bytes));
}

static bool read_bom(struct text_stream *self)
{
	self->begun = true;
	if (starts(self, "\xef\xbb\xbf")) {
		self->next += 3;
		self->left -= 3;
		return fill(self);
	}
	if (!starts(self, "\xff\xfe") && !starts(self, "\xfe\xff"))
		return true;
	self->converter =
		iconv_open("UTF-8", starts(self, "\xff") ? WIDE_TEXT "LE" : WIDE_TEXT "BE");
	self->next += 2;
	self->left -= 2;
	return self->converter != NO_CONVERTER && fill(self);
}

static ssize_t read_text(void *cookie, char *out, size_t size)
{
	struct text_stream *self = cookie;
	size_t room = size;

	if (!fill(self) || (!self->begun && !read_bom(self)))
		return -1;
	if (self->converter == NO_CONVERTER) {
		size = size < self->left ? size : self->left;
		memcpy(out, self->next, size);
		self->next += size;
		self->left -= size;
		return (ssize_t)size;
	}
	iconv(self->converter, &self->next, &self->left, &out, &room);
	if (room < size || !self->left)
		return (ssize_t)(size - room);
	errno = EILSEQ;
	return -1;
}

static int close_text(void *cookie)
{
	struct text_stream *self = cookie;

	if (self->converter != NO_CONVERTER)
		iconv_close(self->converter);
	free(self);
	return 0;
}

FILE *stream_open_text(int fd)
{
	cookie_io_functions_t functions = { .read = read_text, .close = close_text };
	struct text_stream *self = malloc(sizeof(*self));
	FILE *file;

	if (!self)
		return NULL;
	*self = (struct text_stream){ .fd = fd, .converter = NO_CONVERTER, .next = self->raw };
	file = fopencookie(self, "r", functions);
	if (!file)
		free(self);
	return file;
}

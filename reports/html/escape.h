/* SPDX-License-Identifier: MIT */
/* Escaping for HTML. All text that comes from a run must reach the page through html_text(). */
#pragma once

#include "util/text.h"

/* The entity that replaces @byte, or NULL if it needs none. */
static inline const char *html_entity(char byte)
{
	static const char *const entities[128] = {
		['<'] = "&lt;", ['>'] = "&gt;", ['&'] = "&amp;", ['"'] = "&quot;", ['\''] = "&#39;",
	};

	return byte & 0x80 ? NULL : entities[(unsigned char)byte];
}

/* Writes @text, made safe for an element or a quoted attribute, between two pieces of markup. */
static inline void html_text(FILE *file, const char *before, const char *text, const char *after)
{
	fputs(before, file);
	text_write(file, text, html_entity);
	fputs(after, file);
}

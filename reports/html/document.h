/* SPDX-License-Identifier: MIT */
/* The frame of a self-contained page: its head, its links to its sections, and its script. */
#pragma once

#include "records/table_set.h"

/* Set `file`, and zero the rest. */
struct document {
	FILE *file;
	FILE *body; /* the caller draws the sections here, each under an <h2> */
	char *text;
	size_t size;
};

/* Opens the tables of a page. Returns 0 or -ENOMEM, as do the next two. */
int document_open_tables(struct table_set *set, const struct view *const *views, size_t top);

/* Writes the head and the heading to `file`, and opens `body`. */
int document_begin(struct document *document, const char *title);

/* Writes the links, the body and the script to `file`. */
int document_end(struct document *document);

/* Draws the page's tables that lead, or else the rest. Returns whether any had rows. */
bool document_draw_tables(FILE *file, const struct table_set *set, bool leading);

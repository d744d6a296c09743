/* SPDX-License-Identifier: MIT */
/* Probes and chains as people write them. */
#ifndef SYMBOLS_CHAIN_SYNTAX_H
#define SYMBOLS_CHAIN_SYNTAX_H

#include "util/error.h"
#include "util/vec.h"

#define MAX_ALTERNATIVES 16
#define MAX_CHAIN_SIZE 65536
#define MAX_PROBE_SIZE 1024

enum spec_kind {
	SPEC_USDT,
	SPEC_UPROBE,
	SPEC_URETPROBE,
	SPEC_KPROBE,
	SPEC_KRETPROBE,
	SPEC_TRACEPOINT,
};

struct probe_spec {
	enum spec_kind kind;
	const char *path;  /* NULL if it was left out */
	const char *group; /* a USDT probe's provider, or a tracepoint's group */
	const char *name;
	char text[MAX_PROBE_SIZE + 16]; /* spelled in full, with no stray space */
	char parts[MAX_PROBE_SIZE + 4];
};

/*
 * Appends a struct vec of struct probe_spec for each step. @origin, such as a file's name, begins
 * any error. Returns 0, -EINVAL or -ENOMEM; the steps are to be released either way.
 */
int spec_parse(const char *text, size_t size, const char *origin, struct vec *steps,
	       struct error *error);

void spec_release(struct vec *steps);

/* Whether @text begins as a probe does, with its kind and one colon. */
bool is_probe_spec(const char *text);

/* A probe that is to be written. The fields are as in struct probe_spec. */
struct probe_parts {
	enum spec_kind kind;
	const char *path;
	const char *group;
	const char *name;
};

/* Whether the probe is short enough for spec_parse(). */
bool probe_spec_fits(const struct probe_parts *parts);

/*
 * The text that spec_parse() reads back as @parts, with quotes only where they are needed. It is
 * safe to print, and the caller frees it. NULL if memory ran out.
 */
char *probe_spec_format(const struct probe_parts *parts);

#endif

/* SPDX-License-Identifier: MIT */
/*
 * Parsing and writing probe specs, such as "uprobe:/bin/sh:main", and chains of them. A chain is a
 * list of steps, and a step is a list of alternative probes. Other options that take a probe read
 * it as a chain of one step.
 */
#pragma once

#include "util/error.h"
#include "util/vec.h"

#define MAX_ALTERNATIVES 16
#define MAX_SPECS_SIZE 65536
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
	const char *path;  /* NULL if the spec has no path */
	const char *group; /* a USDT probe's provider, or a tracepoint's group */
	const char *name;
	char text[MAX_PROBE_SIZE + 16]; /* the spec with its kind in full, and no stray space */
	char parts[MAX_PROBE_SIZE + 4]; /* storage for `path`, `group` and `name` */
};

static inline bool spec_is_kprobe(const struct probe_spec *spec)
{
	return spec->kind == SPEC_KPROBE || spec->kind == SPEC_KRETPROBE;
}

/*
 * Parses @text, and appends to @steps a struct vec of struct probe_spec for each step. @origin,
 * such as a file's name, begins any error message. Returns 0, -EINVAL or -ENOMEM. Call
 * probe_steps_release() in every case.
 */
int probe_steps_parse(const char *text, size_t size, const char *origin, struct vec *steps,
		      struct error *error);

void probe_steps_release(struct vec *steps);

/* Whether @text begins like a probe spec: a kind of probe, and then a single colon. */
bool is_probe_spec(const char *text);

/* The input of probe_spec_format(). The fields are as in struct probe_spec. */
struct probe_parts {
	enum spec_kind kind;
	const char *path;
	const char *group;
	const char *name;
};

/* Whether the probe is short enough for probe_steps_parse(). */
bool probe_spec_fits(const struct probe_parts *parts);

/*
 * Returns the text that probe_steps_parse() reads back as @parts, with quotes only where they are
 * needed. It is safe to print, and the caller frees it. NULL if memory ran out.
 */
char *probe_spec_format(const struct probe_parts *parts);

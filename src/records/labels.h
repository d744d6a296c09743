/* SPDX-License-Identifier: MIT */
/* How text names a process, a waker or a function. */
#pragma once

#include "records/record.h"

#define LABEL_SIZE 48

/* "nginx[9039]", from a record's comm and pid. Returns @out. */
const char *process_label(char out[LABEL_SIZE], const struct record *record);

/* The same, but for a record of one thread it is "worker[9039/9041]". */
const char *owner_label(char out[LABEL_SIZE], const struct record *record);

#define WAKER_SIZE 64

/* Who ended the sleeps of a `wakeup` record: "nginx[9039]", "a timer" and so on. Returns @out. */
const char *waker_label(char out[WAKER_SIZE], const struct record *record);

#define THROTTLED_HOLDER "(throttled)" /* the `by_comm` of a wait that is blamed on nobody */

/*
 * The next two shorten a name by leaving out its least informative parts. They write at most
 * @width bytes and a terminator, and return @out.
 */

/* A demangled name loses its parameters and template arguments, and then its outer scopes. */
char *shorten_function(char *out, size_t width, const char *name);

/* A step of a chain loses its later alternatives, and then its kind, path and group. */
char *shorten_step(char *out, size_t width, const char *step);

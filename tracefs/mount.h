/* SPDX-License-Identifier: MIT */
/* Reaching tracefs, and reading and writing its settings. */
#pragma once

#include <tracefs.h>

#include "util/error.h"

#define SETTING_SIZE 128

/*
 * Points libtracefs at tracefs, which is mounted for this process alone if it is not mounted yet.
 * Returns a descriptor of its root, which must stay open while the library is in use.
 */
int trace_mount(struct error *error);

/* Below, a NULL @instance is the top level. */

/* A file's contents less the last newline, truncated; "" if it cannot be read. Returns @out. */
char *setting_read(struct tracefs_instance *instance, const char *file, char out[SETTING_SIZE]);

bool setting_is(struct tracefs_instance *instance, const char *file, const char *value);

/* These return 0 or a negative errno. */
int setting_write(struct tracefs_instance *instance, const char *file, const char *value);
int setting_write_number(struct tracefs_instance *instance, const char *file,
			 unsigned long long number);
int dynamic_event_write(const char *command);

/* Fills @error for a failure to change @what, and returns @code. */
int setting_failure(const char *what, int code, struct error *error);

/* SPDX-License-Identifier: MIT */
/* What procstat says on standard error: errors, notices and diagnostics, each a single line. */
#pragma once

#include <stdio.h>

#include <stdbool.h>

#include "util/util.h"

#define REMEDY_SIZE 256

struct error {
	char cause[512];
	char remedy[REMEDY_SIZE];
};

/*
 * Fills @error, unless it is NULL, and returns @code (a negative errno) for the caller to pass on.
 * @cause is a format.
 */
PRINTF_LIKE(4, 5)
int error_set(struct error *error, int code, const char *remedy, const char *cause, ...);

int error_no_memory(struct error *error);
void error_print(const struct error *error);

/* Prints a line. Control bytes are escaped, so the arguments may hold a target's text. */
PRINTF_LIKE(1, 2) void notice(const char *format, ...);

/* A notice that only appears after debug_enable(). */
PRINTF_LIKE(1, 2) void debug(const char *format, ...);
void debug_enable(void);

/* Sends errors, notices and diagnostics to @file, or with NULL to standard error again. */
void notice_redirect(FILE *file);

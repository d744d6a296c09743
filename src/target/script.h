/* SPDX-License-Identifier: MIT */
/* Telling from an interpreter's command line which script or jar it runs. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct interpreter;

/* The interpreter whose process is called @comm, or NULL if it is not a known one. */
const struct interpreter *interpreter_named(const char *comm);

/* What to call the interpreter whose process is called @comm. */
const char *interpreter_title(const struct interpreter *interpreter, const char *comm);

/*
 * The argument that names the script, jar or module, or NULL if there is none. @args has @size
 * bytes, as in /proc/PID/cmdline, and a terminator after them.
 */
const char *script_in(const struct interpreter *interpreter, const char *args, size_t size);

/* Whether the file at @path is called @name, with or without its extension. */
bool script_is_called(const char *path, const char *name);

/* SPDX-License-Identifier: MIT */
/*
 * Finding the libraries that a program will load, by the search rules of glibc's or musl's dynamic
 * loader. The loader itself is not asked, because that would run code that the program chooses.
 */
#pragma once

#include "names/scope.h"

/* Adds to @scope the program that a command line is going to run, and its libraries. */
void scope_add_command(struct scope *scope, const char *path, char *const *arguments);

/* Adds and returns the library with the short name @name in the target's ld.so.cache, or NULL. */
struct object *scope_add_library(struct scope *scope, const char *name);

/* Whether @name, such as "libc" or "c", is a short name for @file, such as "libc.so.6". */
bool library_is_called(const char *file, const char *name);

/* Whether @name is that of the C library or of a part of it, such as "libm" or "libm.so.6". */
bool library_is_libc(const char *name);

/* Whether @object is musl's dynamic loader, which is also its whole C library. */
bool object_is_musl(const struct object *object);

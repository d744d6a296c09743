/* SPDX-License-Identifier: MIT */
/* The files that the target runs, or is going to. */
#ifndef SYMBOLS_SCOPE_H
#define SYMBOLS_SCOPE_H

#include "symbols/symtab.h"

/* Set `proc`, and zero the rest. */
struct scope {
	int proc;
	int pid; /* a member whose view of the file system is taken for the target's, or 0 */
	struct vec objects;
	struct error refusal; /* why a program is not among them, if one is not */
};

/* These return 0 or -ENOMEM. */

/* Adds what a process has mapped. */
int scope_add_process(struct scope *scope, int pid);

/* Adds a program that is yet to run, or a script's interpreter, and the libraries that it needs. */
int scope_add_program(struct scope *scope, const char *path);

/*
 * Appends the objects that @name stands for: a path, a library's short name, or for NULL the
 * programs.
 */
int scope_select(struct scope *scope, const char *name, struct vec *objects, struct error *error);

void scope_release(struct scope *scope);

/* For the files that implement it. Takes over @fd; gives the object that it has for that file. */
int scope_adopt(struct scope *scope, int fd, const char *path, struct object **object,
		struct error *error);

/* Whether @file, such as "libc.so.6", goes by @name, such as "libc" or "c". */
bool library_is_called(const char *file, const char *name);

/* ifunc.c: the address of the code that an IFUNC stands for, or 0 if that cannot be found. */
u64 scope_resolve_ifunc(const struct scope *scope, const struct object *object,
			const struct symbol *symbol);

/*
 * libraries.c: adds a library that the loader would find by that short name, and returns it or
 * NULL.
 */
struct object *scope_add_library(struct scope *scope, const char *name);

#endif

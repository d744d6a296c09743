/* SPDX-License-Identifier: MIT */
/* The files that the target runs, or is going to. */
#ifndef SYMBOLS_SCOPE_H
#define SYMBOLS_SCOPE_H

#include "symbols/symtab.h"

/* Set `proc`, and zero the rest. */
struct scope {
	int proc;
	int pid;      /* a member's thread whose view of the file system is the target's, or 0 */
	int debugged; /* a member that is being traced by ptrace, or 0 */
	bool shadow_stack;     /* a member has one, or its command asks glibc for one */
	bool main_thread_gone; /* in some member */
	struct vec objects;
	struct error refusal; /* why a program is not among them, if one is not */
};

/* running.c: adds what a process has mapped. Returns 0 or -ENOMEM. */
int scope_add_process(struct scope *scope, int pid);

/* libraries.c: adds the program that a command line is going to run, and its libraries. */
void scope_add_command(struct scope *scope, const char *path, char *const *arguments);

/*
 * select.c: appends the objects that @name stands for: a path, a library's short name, or for NULL
 * the programs.
 */
int scope_select(struct scope *scope, const char *name, struct vec *objects, struct error *error);

void scope_release(struct scope *scope);

/* For the files that implement it. Takes over @fd; gives the object that it has for that file. */
int scope_adopt(struct scope *scope, int fd, const char *path, struct object **object,
		struct error *error);

/* Whether @file, such as "libc.so.6", goes by @name, such as "libc" or "c". */
bool library_is_called(const char *file, const char *name);

/* Whether @name is that of the C library or of a part of it, such as "libm" or "libm.so.6". */
bool library_is_libc(const char *name);

/* musl's loader is its C library too, all parts in one. */
bool object_is_musl(const struct object *object);

/* ifunc.c: the address of the code that an IFUNC stands for, or 0 if that cannot be found. */
u64 scope_resolve_ifunc(const struct scope *scope, const struct object *object,
			const struct symbol *symbol);

/*
 * libraries.c: adds the library that has that short name in the target's ld.so.cache, and returns
 * it or NULL.
 */
struct object *scope_add_library(struct scope *scope, const char *name);

#endif

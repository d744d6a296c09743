/* SPDX-License-Identifier: MIT */
/*
 * A scope is the set of executables and libraries that the target runs, or is going to run. Names
 * are looked up in it. running.h and libraries.h fill it.
 */
#pragma once

#include "elf/symtab.h"

/* Set `proc`, and zero the rest. */
struct scope {
	int proc;     /* an open /proc */
	int pid;      /* a member's thread whose view of the file system is the target's, or 0 */
	int debugged; /* a member that is being traced by ptrace, or 0 */
	bool shadow_stack; /* a member has a shadow stack, or the command asks glibc for one */
	struct vec objects;
	struct error refusal; /* why a program could not be added; its cause is "" otherwise */
};

/*
 * Sets @object to the scope's object for the open file @fd, adding one if the file is new. Takes
 * over @fd, also on failure.
 */
int scope_adopt(struct scope *scope, int fd, const char *path, struct object **object,
		struct error *error);

void scope_release(struct scope *scope);

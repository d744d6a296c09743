/* SPDX-License-Identifier: MIT */
/*
 * An extract is all that the profile needs of an ELF file, in one block of memory. The reader makes
 * it and closes the file, so procstat keeps no mount busy and never goes back to the file.
 */
#pragma once

#include <stdio.h>

#include "elf/object.h"

/* Functions and calls are sorted by their first field. No two functions overlap. */
struct extract_function {
	u64 address;
	u64 size;
	u32 name;	   /* an offset in `names` */
	bool in_c_library; /* its names show that it was linked in from the C library */
	bool is_stub;	   /* it is the PLT's stub for the function of that name */
};

/* A direct call of code that has no rule in .eh_frame. */
struct extract_call {
	u32 last_byte; /* the instruction's, as an offset in the file */
	s32 distance;  /* from there to the target */
};

struct extract_part {
	u64 offset; /* in the block */
	u64 size;
};

/* This ends the block. */
struct extract {
	struct extract_part elf; /* an ELF file of only the segment headers and the unwind tables */
	struct extract_part functions;
	struct extract_part names;
	struct extract_part calls;
	u64 entry;
	bool go;
	bool has_runtime; /* one of src/runtimes/ */
	struct stat status;
	char path[PATH_MAX]; /* as the target sees it */
};

/* Writes the extract of @object to the empty stream @out. Returns 0 or -ENOMEM. */
int extract_write(struct object *object, int proc, FILE *out);

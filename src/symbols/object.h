/* SPDX-License-Identifier: MIT */
/* An executable or a library. Nothing in it is trusted, and none of it is ever run. */
#ifndef SYMBOLS_OBJECT_H
#define SYMBOLS_OBJECT_H

#include <elfutils/libdw.h>
#include <gelf.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "account/types.h"
#include "util/error.h"
#include "util/vec.h"

struct object {
	int fd;
	Elf *elf;
	struct stat status;
	char *path; /* as the target sees it */
	u64 entry;
	bool library;
	bool go;

	/* Whoever finds the file sets these. */
	bool program;	   /* a member runs it */
	bool loader;	   /* it is a program's interpreter, such as ld-linux.so */
	int moved_in;	   /* a member that runs some of its code from other memory, or 0 */
	int pid;	   /* a member that has it mapped, or 0 */
	u64 mapped_at;	   /* where that has some of its code */
	u64 mapped_offset; /* where that code is in the file */

	/* From object_read_symbols(). */
	struct vec symbols; /* the functions, by address */
	bool symbols_read;
	bool stripped;
	struct object *debug;

	/* From unwind_read(). */
	struct vec unwind_ranges;
	Dwarf_CFI *unwind_rules;
	bool unwind_read;
};

/* Takes over @fd, also if it fails: with -ENOEXEC for anything but this machine's own ELF. */
int object_open(int fd, const char *path, struct object **object, struct error *error);
void object_free(void *object);

/* Where an address lies in the file. With @code, only an executable segment counts. */
bool object_offset(const struct object *object, u64 address, bool code, u64 *offset);

/* The reverse, for the offset that a mapping starts at. @code says whether that is executable. */
bool object_address(const struct object *object, u64 offset, bool code, u64 *address);

/* Whether any of those @size bytes lie in an executable segment. */
bool object_has_code_in(const struct object *object, u64 address, u64 size);

/* Reads up to @size bytes of code. Returns how many there were. */
size_t object_read_code(const struct object *object, u64 address, u8 *code, size_t size);

/* The next section of @type after @after, which is NULL at first. */
Elf_Scn *object_section(const struct object *object, Elf_Scn *after, u32 type, GElf_Shdr *header);
Elf_Scn *object_find_section(const struct object *object, const char *name, GElf_Shdr *header);

/* Fills @header too. A section that cannot be read has the name "". */
const char *object_section_name(const struct object *object, Elf_Scn *section, GElf_Shdr *header);

/* The path of the loader that a program asks for. False if it asks for none. */
bool object_interpreter(const struct object *object, char path[PATH_MAX]);

/* The address of code that runs whenever the file is loaded, or 0 if none is known. */
u64 object_first_code(const struct object *object);

/* The @nth string with that tag in the dynamic section, such as a DT_NEEDED, or NULL. */
const char *object_dynamic_text(const struct object *object, s64 tag, size_t nth);

/*
 * Binary search in an object's `symbols` or `unwind_ranges`, whose items begin with their address.
 * Returns how many of the items start at or before @address.
 */
size_t count_up_to(const struct vec *sorted, u64 address);

/* Whether both files have a build id, and it is the same. */
bool object_same_build(const struct object *a, const struct object *b);

/*
 * Opens a file for reading, as the process @pid sees it; with 0, as procstat does. -1 on failure.
 */
int open_as_seen_by(int proc, int pid, const char *path);

#endif

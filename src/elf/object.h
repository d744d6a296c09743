/* SPDX-License-Identifier: MIT */
/* An open ELF executable or library. Nothing in it is trusted, and none of it is ever run. */
#pragma once

#include <elfutils/libdw.h>
#include <gelf.h>
#include <limits.h>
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

	/* The code that adds the file to a scope sets these. */
	bool program;	   /* a member runs it */
	bool loader;	   /* it is a program's interpreter, such as ld-linux.so */
	int moved_in;	   /* a member that has moved some of its code to other memory, or 0 */
	int pid;	   /* a member that has it mapped, or 0 */
	u64 mapped_at;	   /* the address of one of its code mappings in that member */
	u64 mapped_offset; /* the file offset of that mapping */

	/* From object_read_symbols(). */
	struct vec symbols; /* the functions, by address */
	bool symbols_read;
	bool stripped;
	struct object *debug; /* its debug file or MiniDebugInfo, or NULL */

	/* From unwind_read(). */
	struct vec unwind_ranges;
	Dwarf_CFI *unwind_rules;
	bool unwind_read;
};

/*
 * Makes an object of the open file @fd, which it takes over even on failure. Returns -ENOEXEC for
 * anything but a usable ELF executable or library of this machine's architecture.
 */
int object_open(int fd, const char *path, struct object **object, struct error *error);
void object_free(void *object);

/*
 * Converts @address to a file offset. False if the file has no bytes for that address. With @code,
 * only executable segments count.
 */
bool object_offset(const struct object *object, u64 address, bool code, u64 *offset);

/*
 * Converts the file offset at which a mapping starts to an address. @code says whether the mapping
 * is executable. False if no such segment holds the offset.
 */
bool object_address(const struct object *object, u64 offset, bool code, u64 *address);

/* Whether any of the @size bytes at @address lie in an executable segment. */
bool object_has_code_in(const struct object *object, u64 address, u64 size);

/* Reads up to @size bytes of code at @address. Returns how many it read. */
size_t object_read_code(const struct object *object, u64 address, u8 *code, size_t size);

/* The next section of @type after @after (NULL to start), or NULL. Fills @header. */
Elf_Scn *object_section(const struct object *object, Elf_Scn *after, u32 type, GElf_Shdr *header);

/* The section called @name, or NULL. Fills @header. */
Elf_Scn *object_find_section(const struct object *object, const char *name, GElf_Shdr *header);

/* The name of @section, or "" if it cannot be read. Fills @header. */
const char *object_section_name(const struct object *object, Elf_Scn *section, GElf_Shdr *header);

/* Gives the path of the program's dynamic loader (PT_INTERP). False if it has none. */
bool object_interpreter(const struct object *object, char path[PATH_MAX]);

/* The address of code that runs whenever the file is loaded, or 0 if none is known. */
u64 object_first_code(const struct object *object);

/* The @nth string, from 0, with @tag (such as DT_NEEDED) in the dynamic section, or NULL. */
const char *object_dynamic_text(const struct object *object, s64 tag, size_t nth);

/*
 * Binary search in an object's `symbols` or `unwind_ranges`, whose items begin with their address.
 * Returns how many of the items start at or before @address.
 */
size_t count_up_to(const struct vec *sorted, u64 address);

/* Whether both files have a build id, and it is the same. */
bool object_same_build(const struct object *a, const struct object *b);

/*
 * Opens the regular file @path for reading, within the root directory of the process @pid, or
 * procstat's own if @pid is 0. @proc is an open /proc. Returns -1 and sets errno on failure.
 */
int open_as_seen_by(int proc, int pid, const char *path);

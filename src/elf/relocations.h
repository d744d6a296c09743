/* SPDX-License-Identifier: MIT */
/* Dynamic relocations: how the loader binds one file's calls to another file's functions. */
#pragma once

#include "elf/object.h"

/* A walk through a file's relocations. Set `object`, and zero the rest. */
struct relocations {
	const struct object *object;
	Elf_Scn *section;
	GElf_Shdr header;
	int index;
	GElf_Rela entry;
};

/* Moves `entry` to the next relocation. False after the last. */
bool relocations_next(struct relocations *walk);

/* The name of the function whose address `entry` puts in a GOT slot, or NULL. */
const char *relocation_name(const struct relocations *walk);

/* The address of the IFUNC resolver whose result `entry` puts in a GOT slot, or 0. */
u64 relocation_resolver(const struct relocations *walk);

/*
 * Returns the address of the GOT slot in @importer that receives the address of the function @name,
 * or the result of @importer's own IFUNC resolver at @resolver. @name may be NULL, and @resolver 0.
 * Returns 0 if there is no such slot.
 */
u64 relocation_slot(const struct object *importer, const char *name, u64 resolver);

/*
 * Returns the pointer stored at @address, or 0 if it is unknown. In a position-independent file the
 * value may be only in a relocation.
 */
u64 relocated_pointer(const struct object *object, u64 address);

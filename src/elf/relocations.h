/* SPDX-License-Identifier: MIT */
/* Dynamic relocations: how the loader binds one file's calls to another file's functions. */
#pragma once

#include "elf/object.h"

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

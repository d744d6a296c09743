/* SPDX-License-Identifier: MIT */
/* How the loader binds one file's calls to another's functions. */
#ifndef SYMBOLS_RELOCATIONS_H
#define SYMBOLS_RELOCATIONS_H

#include "symbols/object.h"

/*
 * The GOT slot of @user that gets the address of the function @name, or the answer of its own IFUNC
 * @resolver. Either may be NULL or 0. Returns 0 if there is no such slot.
 */
u64 relocation_slot(const struct object *importer, const char *name, u64 resolver);

#endif

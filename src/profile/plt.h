/* SPDX-License-Identifier: MIT */
/*
 * The stubs of a file's PLT have no symbols. Each is named by the GOT slot that it jumps through.
 */
#pragma once

#include "elf/symtab.h"

/*
 * Appends a struct symbol for each stub, with the name of the function that it leads to. The caller
 * frees them. Call object_read_symbols() first. Returns 0 or -ENOMEM.
 */
int plt_read(const struct object *object, struct vec *stubs);

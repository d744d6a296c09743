/* SPDX-License-Identifier: MIT */
/*
 * Finding a stripped file's symbols where gdb would: in a debug file, by build id and then by debug
 * link, or in the file's own MiniDebugInfo.
 */
#pragma once

#include "elf/object.h"

/* Opens the separate debug file of @object. NULL if there is none. @proc is an open /proc. */
struct object *object_open_debug(const struct object *object, int proc);

/* Opens the ELF file that @object holds as MiniDebugInfo. NULL if it has no usable one. */
struct object *object_open_minidebug(const struct object *object);

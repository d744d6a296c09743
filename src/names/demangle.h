/* SPDX-License-Identifier: MIT */
/*
 * Demangling C++ and Rust names within limits of time and size, because a crafted name can keep a
 * demangler busy for ever.
 */
#pragma once

#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h> /* where Red Hat's binutils-devel has it */
#endif

#define DEMANGLED_SIZE (1 << 16) /* no result is longer, with its terminator */

/*
 * Returns the demangled @name, for the caller to free. @options are libiberty's DMGL_ flags. NULL
 * if the name is not mangled, or if demangling it passes a limit.
 */
char *demangle(const char *name, int options);

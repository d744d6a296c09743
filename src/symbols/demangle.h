/* SPDX-License-Identifier: MIT */
/* C++ and Rust names, from a file that may have been made to keep a demangler busy for ever. */
#ifndef SYMBOLS_DEMANGLE_H
#define SYMBOLS_DEMANGLE_H

#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h> /* where Red Hat's binutils-devel has it */
#endif

#define DEMANGLED_SIZE (1 << 16) /* no result is longer, with its terminator */

/* For the caller to free. NULL if it is not mangled, or takes too much to spell out. */
char *demangle(const char *name, int options);

#endif

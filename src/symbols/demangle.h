/* SPDX-License-Identifier: MIT */
/* C++ and Rust names, from a file that may have been made to keep a demangler busy for ever. */
#ifndef SYMBOLS_DEMANGLE_H
#define SYMBOLS_DEMANGLE_H

#include <libiberty/demangle.h>

/* For the caller to free. NULL if it is not mangled, or takes too much to spell out. */
char *demangle(const char *name, int options);

#endif

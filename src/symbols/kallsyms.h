/* SPDX-License-Identifier: MIT */
/* The names of the kernel's functions, by address. */
#pragma once

#include <event-parse.h>

/*
 * Returns a handle for tep_find_function(), which the caller frees with tep_free(), or NULL if
 * memory ran out. It finds nothing if the kernel hides its addresses. @proc is an open /proc.
 */
struct tep_handle *kallsyms_read(int proc);

/* SPDX-License-Identifier: MIT */
/* Small macros that every part of procstat uses. */
#pragma once

#include <stddef.h>

#ifndef ARRAY_SIZE /* libiberty has the same */
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#endif
#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))

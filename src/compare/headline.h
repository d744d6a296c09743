/* SPDX-License-Identifier: MIT */
/* The sentences that a comparison opens with. */
#pragma once

#include "compare/changes.h"

/* @changes have been judged. The caller frees the result, which is NULL if memory ran out. */
char *headline_of(const struct vec *changes);

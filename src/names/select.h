/* SPDX-License-Identifier: MIT */
/* Which files the OBJECT part of a pattern or a probe means. */
#pragma once

#include "names/scope.h"

/*
 * Appends to @objects the files that @name means. It is a path, a library's short name, or NULL for
 * the target's programs. A file that is not yet in @scope is opened and added to it.
 */
int scope_select(struct scope *scope, const char *name, struct vec *objects, struct error *error);

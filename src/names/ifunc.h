/* SPDX-License-Identifier: MIT */
/* Finding which implementation an IFUNC resolves to, without running its resolver. */
#pragma once

#include "names/scope.h"

/* Returns the address in @object of the implementation of @symbol, or 0 if it is not found. */
u64 scope_resolve_ifunc(const struct scope *scope, const struct object *object,
			const struct symbol *symbol);

/* SPDX-License-Identifier: MIT */
/* Finds the runtime that a process has loaded. */
#pragma once

#include "elf/object.h"
#include "runtimes/runtime.h"

/* Fills @file with the addresses that @object itself gives. Returns whether it is a runtime's. */
bool runtime_identify(const struct object *object, struct runtime_file *file);

/* Sets @runtime to NULL if none has started in the process. Both return 0 or -ENOMEM. */
int runtime_discover(struct runtime_store *store, int pid, struct runtime **runtime);
int runtime_open(struct runtime_store *store, const struct runtime_file *file, int pid,
		 struct runtime **runtime);

/* @runtime may be NULL. */
void runtime_free(struct runtime *runtime);

/* SPDX-License-Identifier: MIT */
/* Finding the files whose code a running process has mapped. */
#pragma once

#include "names/scope.h"

/* Adds those files of the process @pid to @scope. Returns 0 or -ENOMEM. */
int scope_add_process(struct scope *scope, int pid);

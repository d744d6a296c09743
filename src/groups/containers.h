/* SPDX-License-Identifier: MIT */
/* Finds the name of a container or a pod in the files that its runtime keeps. */
#pragma once

#include "stats/group.h"

/*
 * @root is what comes before "/var", and @id is that of a struct path_meaning.
 * Returns false, and leaves @name alone, if no runtime has that id or its files are not readable.
 */
bool container_name(const char *root, enum group_kind kind, const char *id,
		    char name[GROUP_NAME_SIZE]);

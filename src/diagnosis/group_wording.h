/* SPDX-License-Identifier: MIT */
/* The sentences of a finding about groups, and the command that looks inside one. */
#pragma once

#include "diagnosis/draft.h"
#include "diagnosis/group_rules.h"

/* Returns @out. */
const char *word_group_finding(char out[FINDING_SIZE], const struct group_finding *finding,
			       const struct evidence *evidence);

/*
 * Sets *@command to the one that watches only @group, for the caller to free, or to NULL if there
 * is none. @group may be NULL. Returns 0 or -ENOMEM.
 */
int group_command(const struct group_facts *group, char **command);

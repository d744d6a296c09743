/* SPDX-License-Identifier: MIT */
/* Finding outsiders: processes that run a probed file, other than the members and procstat. */
#pragma once

#include "source/plan.h"
#include "target/target.h"

struct outsider {
	int pid;
	union comm comm;
};

/*
 * Looks in /proc for an outsider of each of the plan's files, or with @only_wide of each that
 * may be probed file-wide. Puts a struct outsider in @found, for the caller to free, under the key
 * (file's index, 0). A command must not have been released yet.
 */
int outsiders_find(const struct target *target, const struct probe_plan *plan, bool only_wide,
		   struct map *found, struct error *error);

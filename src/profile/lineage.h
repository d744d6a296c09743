/* SPDX-License-Identifier: MIT */
#pragma once

#define MAX_ANCESTORS 8

/*
 * The processes through whose root a process's files are looked for, since one that has ended has
 * no root any more: itself, its ancestors, and last 0, which stands for procstat.
 */
struct lineage {
	int pids[1 + MAX_ANCESTORS + 1];
};

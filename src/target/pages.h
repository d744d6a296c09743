/* SPDX-License-Identifier: MIT */
/*
 * Reading a page from another process faults it in. That costs the process memory, and hides the
 * page from a userfaultfd that is registered later. So only pages that it has touched are copied.
 */
#pragma once

#include "account/types.h"

/*
 * Returns a bit for each of the @count blocks of @size bytes at @start in the memory of the thread
 * @tid, set if the block is in memory or in swap. Returns 0 if /proc does not show that. @count is
 * at most 64, and @size divides the size of a page.
 */
u64 pages_touched(int proc, int tid, u64 start, u32 size, u32 count);

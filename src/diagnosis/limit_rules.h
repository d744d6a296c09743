/* SPDX-License-Identifier: MIT */
/* The rules that blame a cgroup's limit. They take their time away from the rules for its symptoms.
 */
#pragma once

#include "diagnosis/finding.h"

struct finding find_memory_limit(const struct evidence *evidence);
struct finding find_io_limit(const struct evidence *evidence);

/* Finds the `limit` record of @resource that weighs most. It borrows from @evidence. */
bool heaviest_limit(const struct evidence *evidence, const char *resource, struct record *limit);

/* Whether pages that a memory @limit had evicted were read again, more than now and then. */
bool limit_causes_refaults(const struct record *limit);

/* The part of @item's time that a limit explains. */
u64 limited_ns(const struct evidence *evidence, enum budget_item item);

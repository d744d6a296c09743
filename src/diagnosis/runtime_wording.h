/* SPDX-License-Identifier: MIT */
/* The words for causes inside a runtime. */
#pragma once

#include "diagnosis/draft.h"

void say_parked(const struct draft *draft);
void say_gc(const struct draft *draft);

/* Says the whole of a `lock` finding, and returns true, if it is about a runtime's own lock. */
bool say_runtime_lock(const struct draft *draft);

/* Names the backend that held PostgreSQL's locks, if one stands out. */
void say_lock_holder(const struct draft *draft);

/* Says what to do if a profile has only native frames for a runtime. */
void say_unread_runtime(const struct draft *draft);

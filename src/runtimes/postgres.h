/* SPDX-License-Identifier: MIT */
/* PostgreSQL: what a backend waits for, and which other backend is in its way. */
#pragma once

#include "runtimes/runtime.h"

extern const struct runtime_ops postgres_ops;

/* What the backend waits for now. */
enum runtime_lock postgres_awaited_lock(const struct runtime *backend);

/*
 * The PID of the backend at the head of the chain of waits that holds @backend up, or 0 if that is
 * not known. @proc is an open /proc.
 */
int postgres_lock_holder(const struct runtime *backend, int proc);

/* The holder's PID as the backend's memory has it: unchecked, and in its own PID namespace. */
u32 postgres_holder_as_named(const struct runtime *backend);

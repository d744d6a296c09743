/* SPDX-License-Identifier: MIT */
/* What /proc shows of a sleeping thread. It shows this only to a user who could ptrace it. */
#pragma once

#include <stddef.h>

#include "account/sleep.h"

struct sleeping_thread {
	int proc;
	int pid;
	int tid;
	const struct call_classes *classes;
	u64 link; /* arm64's link register, which /proc does not show, or 0 */
};

/* Fills @facts, and returns false if the thread is not asleep or its system call is hidden. */
bool proc_sleep_facts(const struct sleeping_thread *thread, struct sleep_facts *facts);

/* Whether procstat may not see the thread's system call and memory. */
bool proc_hides_sleep(const struct sleeping_thread *thread);

/*
 * The owner of the mutex that the thread waits for, or 0. The id is of the thread's own PID
 * namespace, as is that from proc_own_tid().
 */
u32 proc_mutex_owner(const struct sleeping_thread *thread);
u32 proc_own_tid(const struct sleeping_thread *thread);

/* Writes the name of the kernel function that the thread sleeps in, or "". */
void proc_wchan(int proc, int pid, int tid, char *out, size_t size);

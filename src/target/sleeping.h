/* SPDX-License-Identifier: MIT */
/* What /proc shows of a sleeping thread. It shows this only to a user who could ptrace it. */
#pragma once

#include <stddef.h>

#include "account/sleep.h"

/* Fills @facts, and returns false if the thread is not asleep or its system call is hidden. */
bool proc_sleep_facts(int proc, int pid, int tid, struct sleep_facts *facts);

/* Writes the name of the kernel function that the thread sleeps in, or "". */
void proc_wchan(int proc, int pid, int tid, char *out, size_t size);

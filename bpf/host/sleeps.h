/* SPDX-License-Identifier: MIT */
/* The loader's part in sleeps: objects' names, and the sleepers. */
#pragma once

#include "bpf/host/core.h"

/* The ledger's number for an object: 0 for none, or -ENOMEM. */
int sleeps_number_object(const struct core *core, struct ledger *ledger, struct core_object object);

/* Fills the ledger's list of sleepers. Returns 0 or a negative errno. */
int sleeps_list(const struct core *core, struct ledger *ledger);

/*
 * After a boundary: settles the unclear futex waits that began unseen, as a deadlock from before
 * the run does. BPF can read only the current task's memory. Returns 0 or a negative errno.
 */
int sleeps_judge_futexes(const struct core *core, int proc);

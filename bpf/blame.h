/* SPDX-License-Identifier: MIT */
/* Moving the shares of members' waits to the ledger. These return 0 or a negative errno. */
#ifndef BPF_BLAME_H
#define BPF_BLAME_H

#include "bpf/core.h"

/* Gives every CPU a history, before the run starts. */
int blame_start(const struct core *core);

/* Empties the bank that a cut has closed: into @ledger, unless that is NULL. */
int blame_collect(const struct core *core, int bank, struct ledger *ledger);

#endif

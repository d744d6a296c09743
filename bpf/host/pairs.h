/* SPDX-License-Identifier: MIT */
/* Moving blame and hits to the ledger. */
#ifndef BPF_HOST_PAIRS_H
#define BPF_HOST_PAIRS_H

#include "bpf/host/core.h"

/*
 * Empties the buffer that a boundary has closed: into @ledger, unless that is NULL. 0 or a negative
 * errno.
 */
int pairs_collect(const struct core *core, struct ledger *ledger);

#endif

/* SPDX-License-Identifier: MIT */
/* Frees the slots of processes and threads that have ended. No boundary may be open meanwhile. */
#pragma once

#include "bpf/host/collect.h"

/* These return 0 or -ENOMEM. */

/*
 * Takes the last counts of the process or thread in @slot and frees it, if it has been handed over.
 */
int reap_slot(const struct collector *collector, enum core_table table, u32 slot);

/* The same for every slot that was handed over while the ring of events was full. */
int reap_orphans(const struct collector *collector);

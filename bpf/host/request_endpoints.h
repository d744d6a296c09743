/* SPDX-License-Identifier: MIT */
/* Brings the hooks' endpoints into the ledger. These are the operations of a struct bpf_view. */
#pragma once

#include "bpf/host/collect.h"

int endpoints_open(const struct collector *collector, void **self, struct error *error);
int endpoints_poll(void *self, u64 *due_in_ns);
int endpoints_settle(void *self, u64 time, bool last);

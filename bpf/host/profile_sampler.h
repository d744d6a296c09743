/* SPDX-License-Identifier: MIT */
/* Takes the samples of --profile, unwinds them, and counts them in the ledger. */
#pragma once

#include "bpf/host/collect.h"

/* Returns 0, or -ENOTSUP with @error filled. */
int sampler_check_kernel(const struct btf *kernel, int proc, struct error *error);

/* These are the operations of struct bpf_view. */
int sampler_open(const struct collector *collector, void **self, struct error *error);
int sampler_poll(void *self, u64 *due_in_ns);
int sampler_settle(void *self, u64 time, bool last);
void sampler_close(void *self);

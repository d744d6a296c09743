/* SPDX-License-Identifier: MIT */
/* Takes the samples of --profile, unwinds them, and counts them in the ledger. */
#pragma once

#include "bpf/host/collect.h"

struct btf;
struct sampler;

/* Returns 0, or -ENOTSUP with @error filled. */
int sampler_check_kernel(const struct btf *kernel, int proc, struct error *error);

/* Returns 0, or a negative errno with @error filled. *@sampler is to be closed either way. */
int sampler_open(const struct collector *collector, struct sampler **sampler, struct error *error);

/* The next two return 0 or a negative errno. */

/* Does what is due, and sets @due_in_ns to the time until the next poll. */
int sampler_poll(struct sampler *sampler, u64 *due_in_ns);

/* Brings the ledger up to the boundary at @time into the run, which has just been collected. */
int sampler_settle(struct sampler *sampler, u64 time, bool last);

/* @sampler may be NULL. */
void sampler_close(struct sampler *sampler);

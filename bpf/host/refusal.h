/* SPDX-License-Identifier: MIT */
/* Says why the kernel did not take the BPF programs. */
#pragma once

#include <sys/utsname.h>

#include "util/error.h"

/* Finds the common reasons for a refusal before libbpf meets them halfway through a load. */
int refusal_foresee(struct error *error);

/* Sends libbpf's messages to debug(), and from now on keeps what they say of a refused program. */
void refusal_listen(void);

/* Fills @error for libbpf's failure, @code, at a @step such as "load". Returns a negative errno. */
int refusal_explain(const char *step, int code, struct error *error);

/*
 * The release of Linux that the programs need, or NULL if @system is new enough. They need
 * bpf_loop(), from 5.17, and atomic operations that arm64's JIT compiler has from 5.18.
 */
const char *refusal_release_needed(const struct utsname *system, bool has_loop);

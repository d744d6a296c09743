/* SPDX-License-Identifier: MIT */
/* Choosing how the core object sees hrtimer_interrupt. */
#pragma once

#include "bpf/host/core.h"

/*
 * Before the object is loaded: selects the programs of the best source that may work. With @wanted
 * set, only that source is tried and its failure is an error, here and in hrtimer_attach().
 */
int hrtimer_prepare(struct core *core, const struct btf *kernel, const char *wanted,
		    struct error *error);

/* Attaches the source that core->hrtimer now names. A failure is noted in core->refused. */
int hrtimer_attach(struct core *core, const char *wanted, struct error *error);

/* SPDX-License-Identifier: MIT */
/* Fitting the core object to the views of a run, before it is loaded. */
#ifndef BPF_HOST_VIEWS_H
#define BPF_HOST_VIEWS_H

#include "bpf/host/core.h"

/* A view that is off loads no program, and its maps have one entry or are not made. */
void views_configure(struct core *core, const struct config *run);

#endif

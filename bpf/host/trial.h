/* SPDX-License-Identifier: MIT */
/* Finds out whether the kernel preempts a BPF program on a tracepoint, by trying to make it. */
#pragma once

#include <stdbool.h>

/* Also true if the trial cannot run. The trial needs the right to start a real-time thread. */
bool trial_hooks_preemptible(void);

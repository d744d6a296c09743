/* SPDX-License-Identifier: MIT */
/* Whether this kernel's return probes are safe in a process that has a seccomp filter. */
#pragma once

#include <stdbool.h>

/*
 * True if return probes are subject to seccomp filters, or if that cannot be ruled out. From Linux
 * 6.11 a return probe on x86-64 makes a system call. Until commit cf6cb56ef244 that call went
 * through the process's seccomp filter, which would not know it and could kill the process.
 */
bool uretprobe_hits_seccomp(void);

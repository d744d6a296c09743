/* SPDX-License-Identifier: MIT */
/* Facts about the running kernel that decide what can be measured on it. */
#pragma once

#include "util/error.h"

/* What the names of the kernel's system call functions begin with. */
#ifdef __x86_64__
#define SYSCALL_FUNCTION_PREFIX "__x64_sys_"
#else
#define SYSCALL_FUNCTION_PREFIX "__arm64_sys_"
#endif

#define OTHER_SOURCE "use another hrtimer source"

/* The next four return a negative errno, and fill @error, if the answer is no. */

/* Whether hooks on kernel functions fire. With ftrace switched off they attach and stay silent. */
int machine_function_hooks(struct error *error);

/* Whether there are kprobes. @remedy is for a kernel that has none. */
int machine_kprobes(const char *remedy, struct error *error);

/* Whether the local_timer tracepoints bracket the timer interrupt. Not so under Hyper-V or Xen. */
int machine_local_timer(struct error *error);

/* The number of the IRQ whose handler is the timer interrupt, as on arm64. */
int machine_timer_irq(struct error *error);

/* One more than the highest number that a CPU can ever have here. */
unsigned int machine_possible_cpus(void);

/* How far a time namespace puts procstat's CLOCK_MONOTONIC ahead of the kernel's, modulo 2^64. */
unsigned long long machine_clock_offset(void);

/* The period of the timer tick. */
unsigned long long machine_tick_ns(void);

bool machine_has_capability(int capability);

/* Whether lockdown is at "confidentiality", where tracers may not read kernel memory. */
bool machine_locked_down(void);

/* Mounts a tracefs that nobody else sees. Returns a descriptor of its root, or a negative errno. */
int machine_private_tracefs(void);

/*
 * True if return probes are subject to seccomp filters, or if that cannot be ruled out. From Linux
 * 6.11 a return probe on x86-64 makes a system call. Until commit cf6cb56ef244 that call went
 * through the process's seccomp filter, which would not know it and could kill the process.
 */
bool machine_uretprobe_hits_seccomp(void);

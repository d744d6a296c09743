/* SPDX-License-Identifier: MIT */
/*
 * Keeps the kernel from skipping the hooks on execs and system calls. From Linux 7.0 a program that
 * is attached straight to a tracepoint can be preempted, and until it resumes the kernel skips it
 * for every other task on that CPU. A program that is attached through a perf event is never
 * preempted. That form costs more and needs tracefs, so it is used only where it is needed.
 */
#pragma once

#include "bpf/host/core.h"

/* Before the object is loaded, and after the views have chosen their hooks: picks their form. */
void preemption_prepare(struct core *core);

/* Attaches the hooks that go through perf events. A failure is noted in core->refused. */
int preemption_attach(struct core *core);

/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What a sample of the profile is of. */
#pragma once

#include "account/sleep.h"

#define DEFAULT_RATE 99
#define MAX_RATE 999

/* A thread's activity is one of these two, or the kind of the sleep that it is in. */
#define ACTIVITY_RUNNING 14
#define ACTIVITY_WAITING 15
_Static_assert(SLEEP_REASONS < ACTIVITY_RUNNING, "an activity must not look like a sleep's kind");

#define MAX_KERNEL_FRAMES 127
#define MAX_USER_FRAMES 512

/* The registers that a thread entered the kernel with are the first words of its pt_regs. */
#define SAVED_REGISTERS 33

/* SPDX-License-Identifier: MIT */
/* Sorts this machine's system calls by what they can sleep for. */
#pragma once

#include "account/sleep.h"

const struct call_classes *call_classes(void);

/* The name of a sleep's reason, as records have it. NULL for SLEEP_UNKNOWN. */
const char *sleep_reason_name(enum sleep_reason reason);

/* Whether the system call with this name sleeps only idly, or mostly does. */
bool call_sleeps_idly(const char *name);

/* Whether a server waits in this call for clients, and not for the answer of one peer. */
bool call_awaits_clients(const char *name);

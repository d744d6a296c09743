/* SPDX-License-Identifier: MIT */
/* The rules for causes inside a runtime. */
#pragma once

#include "diagnosis/finding.h"
#include "stats/runtime_sums.h"

/* Requests, or goroutines, that wait for something of the program's own while its threads idle. */
struct finding find_parked(const struct evidence *evidence);
struct finding find_gc(const struct evidence *evidence);

/* The runtime's lock that has most of the sleep on locks, if one does. */
enum runtime_lock main_runtime_lock(const struct evidence *evidence);

/* Whether the processes of a @service run many requests on each thread. */
bool multiplexes(const struct evidence *evidence, const struct service *service);

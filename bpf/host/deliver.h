/* SPDX-License-Identifier: MIT */
/* Turns the hooks' events into those that every back end delivers. */
#pragma once

#include "bpf/host/collect.h"

/* The first takes a spawn, an exec or an exit. Both return 0 or -ENOMEM. */
int deliver_lifecycle(const struct collector *collector, const struct core_event *raw);
int deliver_stall(const struct collector *collector, const struct core_stall_event *raw);

void deliver_cgroup(const struct collector *collector, const struct core_cgroup_event *made);

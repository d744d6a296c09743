/* SPDX-License-Identifier: MIT */
/* How much of the machine's CPUs, memory and disks was to spare, by the kernel's own counters. */
#pragma once

#include "account/types.h"

#define MAX_DISKS 64
#define DISK_NAME_SIZE 32

struct resource_figures {
	u64 idle_ns;	     /* of all CPUs, with the time that /proc/stat calls iowait */
	u64 available_bytes; /* the least at any boundary */
	u64 disk_busy_ns[MAX_DISKS];
};

struct resources {
	u64 cpus;
	u64 memory_bytes;
	u32 disk_count;
	char disks[MAX_DISKS][DISK_NAME_SIZE];
	struct resource_figures latest; /* of the interval that has just ended */
	struct resource_figures total;
};

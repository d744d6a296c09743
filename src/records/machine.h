/* SPDX-License-Identifier: MIT */
/* What `machine` and `group` records say of the resources that groups share. */
#pragma once

#include "records/record.h"
#include "stats/resources.h"

#define MACHINE_PHRASE_SIZE 256

struct machine {
	u64 cpus;
	double cpu_percent; /* of all CPUs' time, in which they were not idle */
	u64 memory_bytes;
	u64 available_bytes;
	char disk[DISK_NAME_SIZE]; /* the busiest, or "" if none did anything */
	double disk_percent;	   /* of the time, in which it had a request */
};

struct machine machine_of(const struct record *machine, u64 span_ns);

/* "2 CPUs 81% busy, 3.1G of 7.8G memory available, sda 12% busy". Returns @out. */
const char *machine_phrase(char out[MACHINE_PHRASE_SIZE], const struct machine *machine);

static inline u64 group_traffic(const struct record *group)
{
	return record_number(group, F_read_bytes) + record_number(group, F_write_bytes);
}

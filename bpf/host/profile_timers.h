/* SPDX-License-Identifier: MIT */
/*
 * A perf event on each CPU, with two jobs. Its timer runs the program that samples running threads,
 * and its buffer reports the forks, execs and executable mappings that address spaces follow.
 */
#pragma once

#include "bpf/host/core.h"
#include "profile/spaces.h"

#define CPU_LIST_SIZE 4096

/* Set the first three fields, and zero the rest. */
struct timers {
	const struct core *core;
	struct spaces *spaces;
	u64 period_ns;
	struct perf_buffer *buffer;
	int map;		    /* a descriptor that the buffer needs, or 0 */
	char online[CPU_LIST_SIZE]; /* the CPUs that have an event, as sysfs lists them */
	struct vec queue;	    /* events that have been read, by time */
	size_t applied;		    /* how many of them */
	u64 read_at;		    /* on the kernel's clock: all earlier events have been read */
	u64 clock_offset;
	bool out_of_memory;
};

/* Starts the timers, or starts them again if the set of online CPUs has changed. */
int timers_follow_cpus(struct timers *timers);

/* Restarts each timer with a new period. Returns 0 or a negative errno. */
int timers_set_period(struct timers *timers, u64 period_ns);

/* The kernel's clock, which events and samples are stamped with. */
u64 timers_now(const struct timers *timers);

/* Brings the address spaces up to @time. Like the first, it returns 0 or a negative errno. */
int timers_advance(struct timers *timers, u64 time);

/*
 * Makes sure that the space of the process @pid is known, as it was at the time of the last
 * advance. Returns 0 or a negative errno.
 */
int timers_need_space(struct timers *timers, int pid);

void timers_stop(struct timers *timers);

/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * A boundary is the instant at which an interval ends on all CPUs. Every counter has two buffers:
 * hooks write to the open one, and the loader reads the one that the latest boundary closed. The
 * boundary is one word, its time above two flags, so that a hook never sees half of it.
 *
 * 1. A program reads the clock and publishes the boundary.
 * 2. A task iterator charges the open waits and sleeps and each thread's life.
 * 3. A program runs on each CPU that has a member, and charges the open slice up to the boundary.
 * 4. The loader waits for any hook that is in the middle of a sample, and reads the old buffer.
 *
 * So a row cannot exceed its interval because procstat was slow to read it. The start of a run is
 * a boundary whose old buffer is thrown away.
 */
#pragma once

#include "account/types.h"

#define BOUNDARY_BUFFER 1ULL /* the buffer that time after the boundary goes to */
#define BOUNDARY_OPEN 2ULL   /* the other buffer is still being charged */
#define BOUNDARY_BITS 2

BPF_HOST_INLINE u64 boundary_time(u64 boundary)
{
	return boundary >> BOUNDARY_BITS;
}

/* The boundary that follows @previous, at @now. It swaps the buffers. */
BPF_HOST_INLINE u64 boundary_next(u64 previous, u64 now)
{
	return now << BOUNDARY_BITS | BOUNDARY_OPEN | (~previous & BOUNDARY_BUFFER);
}

BPF_HOST_INLINE u32 boundary_closed_buffer(u64 boundary)
{
	return ~boundary & BOUNDARY_BUFFER;
}

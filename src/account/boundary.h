/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * A boundary is the instant at which an interval ends on all CPUs. Every counter has two buffers:
 * hooks write to the open one, and the loader reads the one that the latest boundary closed. The
 * boundary is one word, its time above two flags, so that a hook never sees half of it.
 */
#pragma once

#include "account/tally.h"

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

/*
 * A hook can be preempted in the middle of a batch, even by procstat. So it counts itself among the
 * @writers of the open buffer, and the loader waits for them before it reads. If a boundary came
 * before the count, the loader may not have seen it, and the hook moves to the other buffer.
 */
BPF_HOST_INLINE void batch_begin(struct tally_batch *batch, u32 writers[2], const u64 *boundary)
{
	for (int attempt = 0; attempt < 2; attempt++) {
		u32 buffer = READ_ONCE(*boundary) & BOUNDARY_BUFFER;

		batch->buffer = buffer;
		batch->writers = &writers[buffer];
		__sync_fetch_and_add(batch->writers, 1);
		if (buffer == (READ_ONCE(*boundary) & BOUNDARY_BUFFER) || attempt)
			return;
		__sync_fetch_and_add(batch->writers, -1);
	}
}

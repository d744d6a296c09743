/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The table of distributions that every view of latencies adds its samples to. */
#pragma once

#include "account/tally.h"
#include "bpf/kernel/slots.bpf.h"

MAPPED_ARRAY(parts, struct core_part)

/*
 * Finds or adds the part for @key, or returns SLOT_MISSING. Per-CPU parts are added only while the
 * table is under half full, which keeps the rest for shared parts. A key that is not in its first
 * slot comes here at every sample, so this does without the calls of a bpf_loop().
 */
__noinline int part_for(u64 key)
{
	u32 size = config.regions[TABLE_PARTS].size;
	bool refused = key % (1U << SHARD_BITS) && READ_ONCE(state.parts) >= size / 2;
	struct slot_search search = search_begin(config.regions[TABLE_PARTS].base, size, key, 0,
						 refused ? SEARCH_UNTIL_FREE : SEARCH_ADD);
	int slot;

	/* As a loop, clang can lay this out with a back edge that Linux 6.1 refuses. */
#ifdef __bpf__
#pragma unroll SLOT_ATTEMPTS
#endif
	for (u32 attempt = 0; attempt < SLOT_ATTEMPTS; attempt++)
		if (search_examine(&search, keys_at(search_advance(&search, attempt))))
			break;
	slot = search_result(&search);
	if (slot < SLOT_ADDED)
		return slot;
	count(&state.parts);
	return slot - SLOT_ADDED;
}

static __always_inline u32 buffer_for(struct destination to)
{
	return to.buffer ? *to.buffer : open_buffer();
}

static __always_inline struct latency_part *latency_buffer(int slot, u32 buffer)
{
	struct core_part *part = parts_at(slot);

	return part ? &part->buffer[buffer & BOUNDARY_BUFFER] : NULL;
}

/* Adds a wait for @cpu. Interrupts are off, so a CPU's own shard needs no atomics. */
static __always_inline void latency_add_wait(u32 cpu, u64 boundary, u64 ns)
{
	u32 shards = config.wait_shards, octave = octave_of(ns);
	u32 fixed = (shards ? cpu % shards : cpu) * WAIT_OCTAVES + octave;
	struct latency_part *part =
		latency_buffer((int)(config.regions[TABLE_PARTS].size + fixed), boundary);

	if (part && boundary)
		latency_add(part, bucket_of(ns, octave), (struct sample){ .ns = ns }, shards);
}

/*
 * Returns a part to update with atomic operations, or NULL after counting a loss. @key has no shard
 * yet. The busy kinds of subject get this CPU's shard if there is room.
 */
static __always_inline struct latency_part *latency_shared_part(u64 key, u32 buffer)
{
	u32 shard = bpf_get_smp_processor_id() + 1;
	u32 kind = subject_kind(latency_key_subject(key));
	bool own = !(shard >> SHARD_BITS) && kind >= SUBJECT_STAGE &&
		   (kind != SUBJECT_FUNCTION_TRAPS || config.few_functions);
	int slot = own ? part_for(key | shard) : SLOT_MISSING;
	struct latency_part *part = latency_buffer(slot < 0 ? part_for(key) : slot, buffer);

	if (!part)
		lose(LOSS_CALLS);
	return part;
}

/* A BPF function takes at most five arguments, so @place packs the buffer above the bucket. */
__noinline int latency_add_shared(u64 key, u32 place, u64 ns, u64 oncpu_ns, u64 self_ns)
{
	struct latency_part *part = latency_shared_part(key, place >> BUCKET_BITS);

	if (part)
		latency_add(part, place, (struct sample){ ns, oncpu_ns, self_ns }, true);
	return 0;
}

/* Adds untimed calls. */
__noinline int latency_count(u64 subject, u64 calls)
{
	struct latency_part *part = latency_shared_part(
		latency_key(subject, PART_UNTIMED, SHARED_SHARD), open_buffer());

	if (part) {
		__sync_fetch_and_add(&part->begun, calls);
		__sync_fetch_and_add(&part->count, calls);
	}
	return 0;
}

/* Returns this CPU's own part, or NULL. The caller has exclusive use of it, so needs no atomics. */
static __always_inline struct latency_part *latency_own_part(struct destination to, u32 index)
{
	u32 shard = bpf_get_smp_processor_id() + 1;
	u64 key = latency_key(to.subject, index, shard);
	u32 slot;

	if (unlikely(shard >> SHARD_BITS))
		slot = SLOT_MISSING;
	else if (!first_slot_has(TABLE_PARTS, key, 0, &slot))
		slot = part_for(key);
	return latency_buffer((int)slot, buffer_for(to));
}

static __always_inline void latency_add_to(struct destination to, u32 index, u32 bucket,
					   struct sample sample)
{
	struct latency_part *part = to.exclusive ? latency_own_part(to, index) : NULL;

	if (likely(part))
		latency_add(part, bucket, sample, false);
	else
		latency_add_shared(latency_key(to.subject, index, SHARED_SHARD),
				   buffer_for(to) << BUCKET_BITS | bucket % PART_BUCKETS, sample.ns,
				   sample.oncpu_ns, sample.self_ns);
}

/* A sample with a linear histogram has two buckets, which must land in the same interval. */
static __always_inline void latency_add_to_both(struct destination to, u32 octave,
						struct linear_scale scale, struct sample sample)
{
	u32 bucket = linear_bucket_of(scale, sample.ns);
	struct tally_batch batch = { 0 };

	if (!to.buffer) {
		tally_begin(&batch);
		to.buffer = &batch.buffer;
	}
	latency_add_to(to, octave, bucket_of(sample.ns, octave), sample);
	latency_add_to(to, PART_LINEAR + bucket / PART_BUCKETS, bucket, sample);
	tally_end(&batch);
}

BACK_END void tally_time(struct tally *tally, struct destination to, struct sample sample)
{
	/* clang would copy the whole struct from its initial value, so each field is read alone. */
	const volatile struct linear_scale *given = &config.scales[to.scale];
	struct linear_scale scale = { given->min_ns, given->max_ns, given->step_ns };
	u32 octave = octave_of(sample.ns);

	if (unlikely(scale.step_ns))
		latency_add_to_both(to, octave, scale, sample);
	else
		latency_add_to(to, octave, bucket_of(sample.ns, octave), sample);
}

BACK_END void tally_count(struct tally *tally, struct destination to, u64 calls)
{
	struct latency_part *part = to.exclusive ? latency_own_part(to, PART_UNTIMED) : NULL;

	if (likely(part))
		part->count = part->begun += calls;
	else
		latency_count(to.subject, calls);
}

/*
 * A hook can be preempted in the middle of a batch, even by procstat. So it counts itself among the
 * writers of the open buffer, and the loader waits for them before it reads. If a boundary came
 * before the count, the loader may not have seen it, and the hook moves to the other buffer.
 */
BACK_END void tally_begin(struct tally_batch *batch)
{
	struct core_cpu *cpu = this_cpu();

	for (int attempt = 0; cpu && attempt < 2; attempt++) {
		u32 buffer = open_buffer();

		batch->buffer = buffer;
		batch->writers = &cpu->writing[buffer];
		__sync_fetch_and_add(batch->writers, 1);
		if (buffer == open_buffer() || attempt)
			return;
		__sync_fetch_and_add(batch->writers, -1);
	}
}

BACK_END void tally_end(const struct tally_batch *batch)
{
	if (batch->writers)
		__sync_fetch_and_add(batch->writers, -1);
}

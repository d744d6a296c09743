/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The table of distributions that every view of latencies adds its samples to. */
#pragma once

#include "account/tally.h"
#include "bpf/kernel/tables.bpf.h"

MAPPED_ARRAY(latency_keys, u64)
MAPPED_ARRAY(latencies, struct core_latency)

static __always_inline u32 latency_home(u64 key)
{
	return (u32)((key * 0x9e3779b97f4a7c15ULL) >> (64 - config.latency_bits));
}

/*
 * Finds or adds the slot for @key, or returns SLOT_MISSING. Per-CPU parts are added only while the
 * table is under half full, which keeps the rest for shared parts.
 */
__noinline int latency_slot(u64 key)
{
	u32 size = 1U << config.latency_bits, slot = latency_home(key);
	bool own = key & ((1U << SHARD_BITS) - 1);

	for (u32 attempt = 1; attempt <= SLOT_PROBES; slot = (slot + attempt++) & (size - 1)) {
		u64 *held = latency_keys_at(slot), was;

		if (!held)
			break;
		was = READ_ONCE(*held);
		if (!was && own && READ_ONCE(state.latencies) >= size / 2)
			break;
		if (!was && !(was = __sync_val_compare_and_swap(held, 0, key)))
			count(&state.latencies);
		if (!was || was == key)
			return (int)slot;
	}
	return SLOT_MISSING;
}

static __always_inline u32 open_buffer(void)
{
	return READ_ONCE(state.boundary) & BOUNDARY_BUFFER;
}

static __always_inline u32 buffer_for(struct destination to)
{
	return to.buffer ? *to.buffer : open_buffer();
}

static __always_inline struct latency_part *latency_buffer(int slot, u32 buffer)
{
	struct core_latency *cell = latencies_at(slot);

	return cell ? &cell->buffer[buffer & BOUNDARY_BUFFER] : NULL;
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
	int slot = own ? latency_slot(key | shard) : SLOT_MISSING;
	struct latency_part *part = latency_buffer(slot < 0 ? latency_slot(key) : slot, buffer);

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
	int slot = (int)latency_home(key);
	const u64 *held = latency_keys_at(slot);

	if (unlikely(shard >> SHARD_BITS))
		slot = SLOT_MISSING;
	else if (unlikely(!held || *held != key))
		slot = latency_slot(key);
	return latency_buffer(slot, buffer_for(to));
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
	/*
	 * Read field by field: clang would take a copy of the whole struct from its initial value.
	 */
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
 * A hook can be preempted in the middle of a batch, even by procstat. So it registers as a writer
 * of the buffer, and the loader waits for the writers before reading.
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

/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The memory that every program has: the globals, each CPU's state, and the ring of events. */
#pragma once

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "bpf/abi/events.h"
#include "bpf/abi/state.h"

const volatile struct core_config config;
struct core_state state __attribute__((aligned(64))) = {};

/* Declares an array and NAME_at(), which returns NULL past its end. The loader sets its size. */
#define ARRAY_WITH_FLAGS(name, element, flags)                       \
	struct {                                                     \
		__uint(type, BPF_MAP_TYPE_ARRAY);                    \
		__uint(map_flags, flags);                            \
		__type(key, u32);                                    \
		__type(value, element);                              \
	} name SEC(".maps");                                         \
                                                                     \
	static __always_inline typeof(element) *name##_at(u32 index) \
	{                                                            \
		return bpf_map_lookup_elem(&(name), &index);         \
	}

#define ARRAY(name, element) ARRAY_WITH_FLAGS(name, element, 0)
#define MAPPED_ARRAY(name, element)                                                              \
	_Static_assert(sizeof(element) % 8 == 0, "the kernel would pad it, and the loader not"); \
	ARRAY_WITH_FLAGS(name, element, BPF_F_MMAPABLE)

MAPPED_ARRAY(cpus, struct core_cpu)

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} events SEC(".maps");

static __always_inline bool view_is_on(enum view_id view)
{
	return config.views & view_bit(view);
}

static __always_inline u32 open_buffer(void)
{
	return READ_ONCE(state.boundary) & BOUNDARY_BUFFER;
}

static __always_inline void count(u64 *counter)
{
	__sync_fetch_and_add(counter, 1);
}

static __always_inline void lose(u32 loss)
{
	count(&state.lost[loss]);
}

static __always_inline struct core_cpu *this_cpu(void)
{
	return cpus_at(bpf_get_smp_processor_id());
}

/* Returns false if a preempted hook on this CPU holds the lock. A hook never changes CPUs. */
static __always_inline bool cpu_try_lock(struct core_cpu *cpu, enum core_lock lock)
{
	return cpu && !__sync_lock_test_and_set(&cpu->locks[lock], 1);
}

static __always_inline void cpu_unlock(struct core_cpu *cpu, enum core_lock lock)
{
	__asm__ volatile("" ::: "memory");
	if (cpu)
		WRITE_ONCE(cpu->locks[lock], 0);
}

/* Sends an event of a @kind that only wakes the loader. A full ring wakes it too. */
static __always_inline void wake_loader(enum core_event_kind kind)
{
	struct core_event *event = bpf_ringbuf_reserve(&events, sizeof(*event), 0);

	if (!event)
		return;
	event->kind = kind;
	bpf_ringbuf_submit(event, 0);
}

static __always_inline void send(struct core_event *event, u64 size)
{
	if (bpf_ringbuf_output(&events, event, size, 0))
		lose(LOSS_EVENTS);
}

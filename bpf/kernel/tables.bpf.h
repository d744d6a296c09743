/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The core object's memory, and finding and reserving slots in it. */
#pragma once

#include "bpf/abi.h"
#include "bpf/kernel/kernel.bpf.h"

const volatile struct core_config config = {};
struct core_state state __attribute__((aligned(64))) = {};

/*
 * The only test that a non-member pays for. Each entry counts the processes in the table whose PID
 * has these low bits. It is a count and not a flag, because a PID can be reused before its previous
 * owner's last switch.
 */
#define FILTER_SIZE (1 << 17)
u32 filter[FILTER_SIZE] = {};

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

MAPPED_ARRAY(keys, u64)
MAPPED_ARRAY(processes, struct core_process)
MAPPED_ARRAY(threads, struct core_thread)
ARRAY(thread_stacks, struct call_stack) /* by thread slot */
MAPPED_ARRAY(cells, struct core_cell)	/* after the table, an overflow cell for each CPU */
MAPPED_ARRAY(cpus, struct core_cpu)

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} events SEC(".maps");

/* These are negative, so NAME_at() returns NULL for them. */
#define SLOT_MISSING (-1)
#define SLOT_CONTESTED (-2) /* another CPU got there first */

static __always_inline u32 *filter_of(u32 tgid)
{
	return &filter[tgid & (FILTER_SIZE - 1)];
}

static __always_inline bool maybe_member(const struct task_struct *task)
{
	return *filter_of(task->tgid);
}

static __always_inline bool view_is_on(enum view_id view)
{
	return config.views & view_bit(view);
}

static __always_inline struct core_process *process_of(const struct core_thread *thread)
{
	return thread ? processes_at(thread->process) : NULL;
}

/* NULL unless a view needs the threads' clocks. */
static __always_inline struct thread_clock *clock_at(u32 slot)
{
	struct core_thread *thread = config.clocks ? threads_at(slot) : NULL;

	return thread ? &thread->clock : NULL;
}

static __always_inline u64 boundary_time(u64 boundary)
{
	return boundary >> BOUNDARY_BITS;
}

/* How long @process has been a member, within the run, at @time. It stands still in between. */
static __always_inline u64 member_clock(const struct core_process *process, u64 time)
{
	u64 started = READ_ONCE(state.started);

	if (unlikely(!started))
		return 0;
	return process->earlier_ns + sat_sub(min_u64(time, process->window.until),
					     max_u64(process->window.since, started));
}

static __always_inline struct cpu_counters *buffer_after(struct core_cell *cell, u64 boundary)
{
	return &cell->buffer[boundary & BOUNDARY_BUFFER];
}

static __always_inline struct cpu_counters *buffer_before(struct core_cell *cell, u64 boundary)
{
	return &cell->buffer[~boundary & BOUNDARY_BUFFER];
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

static __always_inline u32 key_index(enum core_table table, u32 slot)
{
	return config.regions[table].base + slot;
}

/* A search for a key among the slots that it can use. */
struct slot_search {
	u64 key;
	u32 base;
	u32 mask;
	s32 slot; /* the latest one tried, and in the end the result */
	u32 found;
};

/* Moves on to the slot that slot_probe() gives for @attempt, and returns its key. */
static __always_inline u64 *next_key(struct slot_search *search, u32 attempt)
{
	search->slot = (s32)((search->slot + attempt) & search->mask);
	return keys_at(search->base + search->slot);
}

static long find_step(u32 attempt, struct slot_search *search)
{
	const u64 *held = next_key(search, attempt);

	search->found = held && READ_ONCE(*held) == search->key;
	return stop_if((int)search->found);
}

/* Two CPUs that reserve one key try the same slots in order, so the second finds the first's. */
static long reserve_step(u32 attempt, struct slot_search *search)
{
	u64 *held = next_key(search, attempt);
	u64 was = held ? __sync_val_compare_and_swap(held, KEY_FREE, search->key) : KEY_ENDED;

	if (was != KEY_FREE && (was ^ search->key) & ~KEY_BUSY)
		return 0;
	if (was != KEY_FREE && search->key & KEY_BUSY)
		search->slot = SLOT_CONTESTED;
	search->found = true;
	return 1;
}

/*
 * This and the next are global functions, which the verifier walks once instead of at every call.
 * That is why they take plain numbers. It also walks a bpf_loop() only once, and not for each turn.
 */
__noinline int region_find(u32 base, u32 size, u64 key, u64 salt)
{
	u32 first = slot_probe(key ^ salt, 0, size);
	const u64 *held = keys_at(base + first);
	struct slot_search search;

	if (likely(held && READ_ONCE(*held) == key))
		return (int)first;
	search = (struct slot_search){ key, base, size - 1, (s32)first };
	bpf_loop(SLOT_PROBES, find_step, &search, 0);
	return search.found ? search.slot : SLOT_MISSING;
}

__noinline int region_reserve(u32 base, u32 size, u64 key, u64 salt, u64 busy)
{
	struct slot_search search = { key | busy, base, size - 1,
				      (s32)slot_probe(key ^ salt, 0, size) };

	bpf_loop(SLOT_PROBES, reserve_step, &search, 0);
	return search.found ? search.slot : SLOT_MISSING;
}

/* @salt moves the place where the search for @key begins. */
static __always_inline int slot_find(enum core_table table, u64 key, u64 salt)
{
	return region_find(config.regions[table].base, config.regions[table].size, key, salt);
}

/* The same for the hot path. The first slot usually has the key, and a call costs 20 ns or more. */
static __always_inline int slot_find_fast(enum core_table table, u64 key, u64 salt)
{
	u32 first = slot_probe(key ^ salt, 0, config.regions[table].size);
	const u64 *held = keys_at(key_index(table, first));

	return likely(held && READ_ONCE(*held) == key) ? (int)first : slot_find(table, key, salt);
}

/* With @busy as KEY_BUSY, nobody finds the slot until it is given its plain key. */
static __always_inline int slot_reserve(enum core_table table, u64 key, u64 salt, u64 busy)
{
	return region_reserve(config.regions[table].base, config.regions[table].size, key, salt,
			      busy);
}

static __always_inline void slot_set(enum core_table table, u32 slot, u64 key)
{
	u64 *held = keys_at(key_index(table, slot));

	/* An exchange, for its barrier: the slot's contents must be seen before its key. */
	if (held)
		__sync_lock_test_and_set(held, key);
}

/* Makes a busy slot visible. False if its reservation was revoked: the caller then frees it. */
static __always_inline bool slot_publish(enum core_table table, u32 slot, u64 key)
{
	u64 *held = keys_at(key_index(table, slot));

	return held && __sync_val_compare_and_swap(held, key | KEY_BUSY, key) == (key | KEY_BUSY);
}

/* Revokes another task's reservation for @key, so that its slot_publish() fails. */
static __always_inline void slot_revoke(enum core_table table, u64 key, u64 salt)
{
	/* KEY_BUSY cancels out of key ^ salt, so this tries the same slots as the plain key. */
	int slot = slot_find(table, key | KEY_BUSY, salt ^ KEY_BUSY);
	u64 *held = slot < 0 ? NULL : keys_at(key_index(table, slot));

	if (held)
		__sync_val_compare_and_swap(held, key | KEY_BUSY, KEY_REVOKED);
}

static __always_inline void send(struct core_event *event, u64 size)
{
	if (bpf_ringbuf_output(&events, event, size, 0))
		lose(LOSS_EVENTS);
}

/* Passes a finished slot to the loader, which takes its counters and frees it. */
static __always_inline void slot_hand_over(enum core_table table, u32 slot)
{
	struct core_event *event = bpf_ringbuf_reserve(&events, sizeof(*event), 0);

	count(&state.uncollected[table]);
	if (!event) {
		slot_set(table, slot, KEY_ORPHAN);
		count(&state.orphans);
		return;
	}
	slot_set(table, slot, KEY_ENDED);
	event->kind = table == TABLE_THREADS ? CORE_THREAD_ENDED : CORE_PROCESS_ENDED;
	event->value = (s32)slot;
	bpf_ringbuf_submit(event, 0);
}

/*
 * While the loader is stopped or slow, finished slots pile up. Past this threshold a new process is
 * counted in the overflow cells and a new thread in its process's cells, and each frees its own
 * slot. So the totals stay complete however long the delay lasts.
 */
static __always_inline bool loader_is_behind(enum core_table table)
{
	return READ_ONCE(state.uncollected[table]) >
	       config.regions[table].size / 8 * (table == TABLE_THREADS ? 3 : 2);
}

/* The cell that @owner's time on @cpu goes to. */
__noinline int cell_for(u32 owner, u32 cpu)
{
	u32 overflow = config.regions[TABLE_CELLS].size + cpu;
	int slot;

	if (owner == NO_OWNER)
		return (int)overflow;
	slot = slot_find(TABLE_CELLS, cell_key(owner, cpu), 0);
	if (slot < 0)
		slot = slot_reserve(TABLE_CELLS, cell_key(owner, cpu), 0, 0);
	if (slot >= 0)
		return slot;
	lose(LOSS_ROWS);
	return (int)overflow;
}

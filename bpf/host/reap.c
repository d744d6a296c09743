// SPDX-License-Identifier: MIT
#include "bpf/host/reap.h"

/* Takes what is left in the counters of a process or a thread, and frees them. */
static int free_counters(const struct collector *collector, enum core_table table, u32 slot)
{
	const struct core *core = collector->core;
	u64 *first = &core->next_owned[core->regions[table].base + slot];

	while (*first) {
		u32 index = (u32)*first;
		enum core_table in =
			index < core->regions[TABLE_BINS].base ? TABLE_CELLS : TABLE_BINS;

		if (collect_and_clear(collector, in, index - core->regions[in].base))
			return -ENOMEM;
		*first = core->next_owned[index];
		__atomic_store_n(&core->keys[index], KEY_FREE, __ATOMIC_RELEASE);
	}
	return 0;
}

static void free_slot(const struct core *core, enum core_table table, u32 slot)
{
	__atomic_store_n(&core->keys[core->regions[table].base + slot], KEY_FREE, __ATOMIC_RELEASE);
	__atomic_fetch_sub(&core->state->uncollected[table], 1, __ATOMIC_RELAXED);
}

static int reap_thread(const struct collector *collector, u32 slot)
{
	const struct core *core = collector->core;
	int result = free_counters(collector, TABLE_THREADS, slot);

	__sync_fetch_and_add(&core->processes[core->threads[slot].process].owned_threads, -1);
	free_slot(core, TABLE_THREADS, slot);
	return result;
}

/* Threads end before their process does, but if events were lost some may still be waiting. */
static int reap_threads_of(const struct collector *collector, u32 process)
{
	const struct core *core = collector->core;
	int result = 0;

	for (u32 slot = 0; !result && core->processes[process].owned_threads &&
			   slot < core->regions[TABLE_THREADS].size;
	     slot++)
		if (key_is_finished(core_key(core, TABLE_THREADS, slot)) &&
		    core->threads[slot].process == process)
			result = reap_thread(collector, slot);
	return result;
}

static int reap_process(const struct collector *collector, u32 slot)
{
	const struct core_process *held = &collector->core->processes[slot];
	struct event event = { .kind = EVENT_ENDED, .time = held->ended - collector->started };

	if (reap_threads_of(collector, slot) || free_counters(collector, TABLE_PROCESSES, slot))
		return -ENOMEM;
	if (!ended_before_start(collector, held)) {
		event.process = collect_process(collector, held);
		if (!event.process)
			return -ENOMEM;
		collect_placement(collector, slot, event.process);
		results_deliver(collector->results, &event);
	}
	free_slot(collector->core, TABLE_PROCESSES, slot);
	return 0;
}

int reap_slot(const struct collector *collector, enum core_table table, u32 slot)
{
	if (!key_is_finished(core_key(collector->core, table, slot)))
		return 0;
	return table == TABLE_THREADS ? reap_thread(collector, slot) :
					reap_process(collector, slot);
}

int reap_orphans(const struct collector *collector)
{
	const struct core *core = collector->core;
	int result = 0;

	if (!__atomic_exchange_n(&core->state->orphaned, false, __ATOMIC_ACQ_REL))
		return 0;
	for (int table = TABLE_THREADS; table >= TABLE_PROCESSES; table--)
		for (u32 slot = 0; !result && slot < core->regions[table].size; slot++)
			if (core_key(core, table, slot) == KEY_ORPHAN)
				result = reap_slot(collector, table, slot);
	return result;
}

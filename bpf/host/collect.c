// SPDX-License-Identifier: MIT
#include "bpf/host/collect.h"

#include <unistd.h>

#define PAUSE_US 100
#define MOST_PAUSES 1000 /* while waiting for the hooks that write to a buffer */
#define PART_ATTEMPTS 200

int collector_init(struct collector *collector)
{
	const struct core *core = collector->core;

	collector->seen_cells =
		calloc(core->regions[TABLE_CELLS].size + core->cpu_count, sizeof(struct core_cell));
	collector->seen_parts = calloc(core->latency_slots + 1, sizeof(struct core_latency));
	collector->threads_collected = calloc(core->regions[TABLE_PROCESSES].size, sizeof(u32));
	return collector->seen_cells && collector->seen_parts && collector->threads_collected ?
		       0 :
		       -ENOMEM;
}

void collector_release(struct collector *collector)
{
	free(collector->seen_cells);
	free(collector->seen_parts);
	free(collector->threads_collected);
}

static u64 *key_at(const struct core *core, enum core_table table, u32 slot)
{
	return &core->keys[core->regions[table].base + slot];
}

static bool is_finished(u64 key)
{
	return key == KEY_ENDED || key == KEY_ORPHAN;
}

/* Brings the ledger's process up to date with its slot. Returns it, or NULL if memory ran out. */
static struct process *sync_process(const struct collector *collector,
				    const struct core_process *held)
{
	struct process_table *table = &collector->results->ledger->processes;
	struct process *process = process_need(table, held->who);
	u64 left = READ_ACQUIRE(held->window.until), ended = READ_ACQUIRE(held->ended);
	u64 started = collector->started;

	if (!process || process_join(table, process, sat_sub(held->joined, started)))
		return NULL;
	/* The process can have left and come back any number of times since the last reading. */
	process_set_periods(
		process, READ_ACQUIRE(held->earlier_ns),
		(struct window){ sat_sub(READ_ACQUIRE(held->window.since), started), WINDOW_OPEN });
	if (left != WINDOW_OPEN || ended)
		process_leave(process, sat_sub(left != WINDOW_OPEN ? left : ended, started));
	if (left == WINDOW_OPEN && READ_ACQUIRE(held->exited))
		process_exit(process, held->wait_status);
	if (!process->parent)
		process->parent = process_need(table, held->parent);
	comm_copy(&process->comm, held->comm);
	return process;
}

static int add_cpu(const struct collector *collector, u32 owner, u32 cpu,
		   const struct cpu_counters *gain)
{
	const struct core *core = collector->core;
	struct ledger *ledger = collector->results->ledger;
	u32 first_thread = core->regions[TABLE_THREADS].base;
	const struct core_thread *held;
	struct thread *thread = NULL;
	struct process *process;

	if (owner == NO_OWNER)
		return ledger_add_cpu(ledger, NULL, NULL, cpu, gain);
	held = owner >= first_thread ? &core->threads[owner - first_thread] : NULL;
	process = sync_process(collector, &core->processes[held ? held->process : owner]);
	if (!process)
		return -ENOMEM;
	if (held) {
		thread = thread_need(&ledger->processes, process, held->global_tid);
		if (!thread)
			return -ENOMEM;
		thread->tid = held->tid;
		comm_copy(&thread->comm, held->comm);
	}
	return ledger_add_cpu(ledger, process, thread, cpu, gain);
}

static int take_cell(const struct collector *collector, u32 slot, int buffer, u64 key, bool counted)
{
	struct cpu_counters gain = cpu_counters_take(collector->core->cells[slot].buffer[buffer],
						     &collector->seen_cells[slot].buffer[buffer]);

	if (!counted || cpu_counters_empty(&gain))
		return 0;
	return add_cpu(collector, cell_key_owner(key), cell_key_cpu(key), &gain);
}

static bool ended_before_start(const struct collector *collector, const struct core_process *held)
{
	return held->ended && held->ended < collector->started;
}

/* Members that never ran have no cell, and are listed all the same. */
static int sync_processes(const struct collector *collector, u64 time)
{
	const struct core *core = collector->core;

	for (u32 slot = 0; slot < core->regions[TABLE_PROCESSES].size; slot++) {
		u64 key = READ_ACQUIRE(*key_at(core, TABLE_PROCESSES, slot));
		struct core_process held;

		if (key == KEY_FREE || (key & KEY_BUSY && !is_finished(key)))
			continue;
		/* An anonymous process frees its own slot, which may then change under the copy. */
		held = core->processes[slot];
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
		if (held.anonymous || held.joined > time || ended_before_start(collector, &held))
			continue;
		if (READ_ACQUIRE(*key_at(core, TABLE_PROCESSES, slot)) == key &&
		    !sync_process(collector, &held))
			return -ENOMEM;
	}
	return 0;
}

static void await_writers(const struct core *core, int buffer)
{
	int pauses = 0;

	for (u32 cpu = 0; cpu < core->cpu_count; cpu++)
		while (READ_ACQUIRE(core->cpus[cpu].writing[buffer]) && pauses++ < MOST_PAUSES)
			usleep(PAUSE_US);
}

/*
 * Copies @part, or returns false if it never holds still. A hook that chose the buffer just before
 * the boundary may still be adding its sample.
 */
static bool read_whole(const struct latency_part *part, struct latency_part *copy)
{
	for (int attempt = 0; attempt < PART_ATTEMPTS; attempt++, usleep(PAUSE_US)) {
		u64 count = READ_ACQUIRE(part->count);

		*copy = *part;
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
		if (READ_ACQUIRE(part->begun) == count)
			return true;
	}
	return false;
}

int collect_latencies(const struct collector *collector, int buffer)
{
	const struct core *core = collector->core;

	for (u32 slot = 0; slot < core->latency_slots; slot++) {
		const struct latency_part *part = &core->latencies[slot].buffer[buffer];
		struct latency_part *seen = &collector->seen_parts[slot].buffer[buffer], now, gain;
		u64 key = READ_ACQUIRE(core->latency_keys[slot]);
		struct distribution *latencies;

		/* A part that cannot be read now is left for a later interval. */
		if (!key || READ_ACQUIRE(part->begun) == seen->count || !read_whole(part, &now))
			continue;
		gain = latency_take(&now, seen, latency_key_part(key));
		latencies = ledger_latencies(collector->results->ledger, latency_key_subject(key));
		if (!latencies || distribution_add_part(latencies, latency_key_part(key), &gain))
			return -ENOMEM;
	}
	return 0;
}

static int add_sum(const struct collector *collector, const struct sum_key *raw,
		   const struct sum_value *value)
{
	struct ledger *ledger = collector->results->ledger;
	struct aggregate_key key = { .process = process_need(&ledger->processes, raw->process),
				     .dimension = raw->dimension };

	if (!key.process)
		return -ENOMEM;
	if (raw->has_peer) {
		key.peer = ledger_peer(ledger, raw->peer, value->comm);
		if (!key.peer)
			return -ENOMEM;
	}
	if (raw->thread_id) {
		key.thread = thread_need(&ledger->processes, key.process, raw->thread_id);
		if (!key.thread)
			return -ENOMEM;
		key.thread->tid = raw->tid;
		/* If threads have rows, their cells have just given a newer name. */
		if (!collector->config->threads || !*key.thread->comm.text)
			comm_copy(&key.thread->comm, value->comm);
	}
	return aggregate_add(&ledger->aggregates[raw->view], key, &value->sum, 1);
}

static int collect_sums(const struct collector *collector, bool counted)
{
	const struct sum_batch *batch = collector->core->sum_batch;
	int result;

	do {
		result = core_run(collector->core->object->progs.take_sums, -1);
		for (u64 i = 0; !result && counted && i < batch->count; i++)
			result = add_sum(collector, &batch->keys[i], &batch->values[i]);
	} while (!result && batch->count == SUM_BATCH);
	return result;
}

int collect_buffer(struct collector *collector, int buffer, u64 time)
{
	const struct core *core = collector->core;
	u32 size = core->regions[TABLE_CELLS].size;
	bool counted = collector->started;
	int result;

	if (!counted)
		collector->started = time;
	result = sync_processes(collector, time);
	for (u32 slot = 0; !result && slot < size + core->cpu_count; slot++) {
		u64 key = slot < size ? READ_ACQUIRE(*key_at(core, TABLE_CELLS, slot)) :
					cell_key(NO_OWNER, slot - size);

		if (key != KEY_FREE || slot >= size)
			result = take_cell(collector, slot, buffer, key, counted);
	}
	if (result)
		return result;
	await_writers(core, buffer);
	result = collect_latencies(collector, buffer);
	return !result && collector->config->needs & NEEDS_SUMS ? collect_sums(collector, counted) :
								  result;
}

/* Two CPUs can each reserve a cell for one key, so this checks every slot that the key can use. */
static int free_cells(const struct collector *collector, u64 key)
{
	const struct core *core = collector->core;

	for (u32 attempt = 0; attempt < SLOT_PROBES; attempt++) {
		u32 slot = slot_probe(key, attempt, core->regions[TABLE_CELLS].size);
		u64 *held = key_at(core, TABLE_CELLS, slot);

		if (READ_ACQUIRE(*held) != key)
			continue;
		if (take_cell(collector, slot, 0, key, true) ||
		    take_cell(collector, slot, 1, key, true))
			return -ENOMEM;
		core->cells[slot] = collector->seen_cells[slot] = (struct core_cell){ 0 };
		__atomic_store_n(held, KEY_FREE, __ATOMIC_RELEASE);
	}
	return 0;
}

static int take_cells(const struct collector *collector, enum core_table table, u32 slot)
{
	const struct core *core = collector->core;
	int result = 0;

	for (u32 cpu = 0; !result && cpu < core->cpu_count; cpu++)
		result = free_cells(collector, cell_key(core->regions[table].base + slot, cpu));
	return result;
}

static void free_slot(const struct core *core, enum core_table table, u32 slot)
{
	__atomic_store_n(key_at(core, table, slot), KEY_FREE, __ATOMIC_RELEASE);
	__atomic_fetch_sub(&core->state->uncollected[table], 1, __ATOMIC_RELAXED);
}

static int collect_thread(const struct collector *collector, u32 slot)
{
	int result = take_cells(collector, TABLE_THREADS, slot);

	collector->threads_collected[collector->core->threads[slot].process]++;
	free_slot(collector->core, TABLE_THREADS, slot);
	return result;
}

/* Threads end before their process does, but if events were lost some may still be waiting. */
static int collect_threads_of(const struct collector *collector, u32 process)
{
	const struct core *core = collector->core;
	u32 *collected = &collector->threads_collected[process];
	int result = 0;

	for (u32 slot = 0; !result && *collected != core->processes[process].owned_threads &&
			   slot < core->regions[TABLE_THREADS].size;
	     slot++)
		if (is_finished(READ_ACQUIRE(*key_at(core, TABLE_THREADS, slot))) &&
		    core->threads[slot].process == process)
			result = collect_thread(collector, slot);
	*collected = 0;
	return result;
}

static int collect_process(const struct collector *collector, u32 slot)
{
	const struct core_process *held = &collector->core->processes[slot];
	struct event event = { .kind = EVENT_ENDED, .time = held->ended - collector->started };

	if (collect_threads_of(collector, slot) || take_cells(collector, TABLE_PROCESSES, slot))
		return -ENOMEM;
	if (!ended_before_start(collector, held)) {
		event.process = sync_process(collector, held);
		if (!event.process)
			return -ENOMEM;
		results_deliver(collector->results, &event);
	}
	free_slot(collector->core, TABLE_PROCESSES, slot);
	return 0;
}

int collect_slot(struct collector *collector, enum core_table table, u32 slot)
{
	if (!is_finished(READ_ACQUIRE(*key_at(collector->core, table, slot))))
		return 0;
	return table == TABLE_THREADS ? collect_thread(collector, slot) :
					collect_process(collector, slot);
}

int collect_orphans(struct collector *collector)
{
	const struct core *core = collector->core;
	u64 orphans = READ_ACQUIRE(core->state->orphans);
	int result = 0;

	if (orphans == collector->orphans_seen)
		return 0;
	collector->orphans_seen = orphans;
	for (int table = TABLE_THREADS; table >= TABLE_PROCESSES; table--)
		for (u32 slot = 0; !result && slot < core->regions[table].size; slot++)
			if (READ_ACQUIRE(*key_at(core, table, slot)) == KEY_ORPHAN)
				result = collect_slot(collector, table, slot);
	return result;
}

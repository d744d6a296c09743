// SPDX-License-Identifier: MIT
#include "bpf/host/collect.h"

#include <unistd.h>

#include "bpf/host/sleeps.h"
#include "stats/wakeups.h"

#define PAUSE_US 100
#define MOST_PAUSES 1000 /* while waiting for the hooks that write to a buffer */
#define PART_ATTEMPTS 200

int collector_init(struct collector *collector)
{
	const struct core *core = collector->core;

	collector->seen_cells =
		calloc(core->regions[TABLE_CELLS].size + core->cpu_count, sizeof(struct core_cell));
	collector->seen_parts = calloc(core->latency_slots + 1, sizeof(struct core_latency));
	collector->seen_waits = calloc(core->wait_parts, sizeof(struct core_latency));
	collector->threads_collected = calloc(core->regions[TABLE_PROCESSES].size, sizeof(u32));
	return collector->seen_cells && collector->seen_parts && collector->seen_waits &&
			       collector->threads_collected ?
		       0 :
		       -ENOMEM;
}

void collector_release(struct collector *collector)
{
	free(collector->seen_cells);
	free(collector->seen_parts);
	free(collector->seen_waits);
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
	struct process *process = process_find_or_add(table, held->who);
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
		process->parent = process_find_or_add(table, held->parent);
	comm_copy(&process->comm, held->comm);
	return process;
}

/* Sets the process and the thread in @key for a cell's or a bin's @owner. Returns 0 or -ENOMEM. */
static int find_owner(const struct collector *collector, u32 owner, struct aggregate_key *key)
{
	const struct core *core = collector->core;
	u32 first_thread = core->regions[TABLE_THREADS].base;
	const struct core_thread *held;

	if (owner == NO_OWNER)
		return 0;
	held = owner >= first_thread ? &core->threads[owner - first_thread] : NULL;
	key->process = sync_process(collector, &core->processes[held ? held->process : owner]);
	if (!key->process || !held)
		return key->process ? 0 : -ENOMEM;
	key->thread = thread_find_or_add(&collector->results->ledger->processes, key->process,
					 held->global_tid);
	if (!key->thread)
		return -ENOMEM;
	key->thread->tid = held->tid;
	comm_copy(&key->thread->comm, held->comm);
	return 0;
}

static int take_cell(const struct collector *collector, u32 slot, int buffer, u64 key, bool counted)
{
	struct cpu_counters gain = cpu_counters_take(collector->core->cells[slot].buffer[buffer],
						     &collector->seen_cells[slot].buffer[buffer]);
	struct aggregate_key owner = { 0 };

	if (!counted || cpu_counters_empty(&gain))
		return 0;
	if (find_owner(collector, cell_key_owner(key), &owner))
		return -ENOMEM;
	return ledger_add_cpu(collector->results->ledger, owner.process, owner.thread,
			      cell_key_cpu(key), &gain);
}

/* Empties one buffer of a bin. Hooks add to bins atomically, so a late addition stays there. */
static int take_bin(const struct collector *collector, u32 slot, int buffer, bool counted)
{
	u64 key = READ_ACQUIRE(*key_at(collector->core, TABLE_BINS, slot));
	u64 *held = collector->core->bins[slot].buffer[buffer], sums[BIN_SUMS];
	struct aggregate_key owner = { 0 };

	if (key == KEY_FREE || sums_are_zero(held))
		return 0;
	for (int i = 0; i < BIN_SUMS; i++)
		sums[i] = __atomic_exchange_n(&held[i], 0, __ATOMIC_RELAXED);
	if (!counted)
		return 0;
	if (find_owner(collector, bin_key_owner(key), &owner))
		return -ENOMEM;
	return ledger_add_sums(collector->results->ledger, bin_key_view(key), owner,
			       bin_key_dimension(key), sums);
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

/* Takes what a part has gained. @key is as in the table of distributions. */
static int take_part(const struct collector *collector, const struct latency_part *part,
		     struct latency_part *seen, u64 key)
{
	struct distribution *latencies;
	struct latency_part now, gain;

	/* A part that cannot be read now is left for a later interval. */
	if (!key || READ_ACQUIRE(part->begun) == seen->count || !read_whole(part, &now))
		return 0;
	gain = latency_take(&now, seen, latency_key_part(key));
	latencies = ledger_latencies(collector->results->ledger, latency_key_subject(key));
	return latencies ? distribution_add_part(latencies, latency_key_part(key), &gain) : -ENOMEM;
}

int collect_latencies(const struct collector *collector, int buffer)
{
	const struct core *core = collector->core;
	int result = 0;

	for (u32 slot = 0; !result && slot < core->latency_slots; slot++)
		result = take_part(collector, &core->latencies[slot].buffer[buffer],
				   &collector->seen_parts[slot].buffer[buffer],
				   READ_ACQUIRE(core->latency_keys[slot]));
	for (u32 slot = 0; !result && slot < core->wait_parts; slot++)
		result = take_part(collector, &core->waits[slot].buffer[buffer],
				   &collector->seen_waits[slot].buffer[buffer],
				   latency_key(subject_of(SUBJECT_WAIT, 0, 0), slot % WAIT_OCTAVES,
					       SHARED_SHARD));
	return result;
}

static int add_sum(const struct collector *collector, const struct sum_key *raw,
		   const struct sum_value *value)
{
	struct ledger *ledger = collector->results->ledger;
	struct aggregate_key key = { .process =
					     process_find_or_add(&ledger->processes, raw->process),
				     .dimension = raw->dimension };
	int object;

	if (!key.process)
		return -ENOMEM;
	if (raw->has_peer) {
		key.peer = ledger_peer(ledger, raw->peer, value->comm);
		if (!key.peer)
			return -ENOMEM;
	}
	if (raw->thread_id) {
		key.thread = thread_find_or_add(&ledger->processes, key.process, raw->thread_id);
		if (!key.thread)
			return -ENOMEM;
		key.thread->tid = raw->tid;
		/* If threads have rows, their cells have just given a newer name. */
		if (!collector->config->threads || !*key.thread->comm.text)
			comm_copy(&key.thread->comm, value->comm);
	}
	if (raw->view != VIEW_WAKERS)
		return aggregate_add(&ledger->aggregates[raw->view], key, &value->sum, 1);
	object = sleeps_number_object(collector->core, ledger, raw->object);
	return object < 0 ? object :
			    ledger_add_wakeups(ledger, key, (u32)object, value->sum, value->count);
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
	collector->results->ledger->unlogged = core->state->unlogged;
	result = sync_processes(collector, time);
	for (u32 slot = 0; !result && slot < size + core->cpu_count; slot++) {
		u64 key = slot < size ? READ_ACQUIRE(*key_at(core, TABLE_CELLS, slot)) :
					cell_key(NO_OWNER, slot - size);

		if (key != KEY_FREE || slot >= size)
			result = take_cell(collector, slot, buffer, key, counted);
	}
	for (u32 slot = 0; !result && slot < core->regions[TABLE_BINS].size; slot++)
		result = take_bin(collector, slot, buffer, counted);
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

static int free_bins(const struct collector *collector, u32 owner)
{
	const struct core *core = collector->core;

	while (core->last_bins[owner]) {
		u32 slot = (u32)core->last_bins[owner] - 1;

		if (take_bin(collector, slot, 0, true) || take_bin(collector, slot, 1, true))
			return -ENOMEM;
		core->last_bins[owner] = core->bins[slot].previous;
		core->bins[slot] = (struct core_bin){ 0 };
		__atomic_store_n(key_at(core, TABLE_BINS, slot), KEY_FREE, __ATOMIC_RELEASE);
	}
	return 0;
}

/* Takes and frees the cells and the bins of an owner that has ended. */
static int take_counters(const struct collector *collector, enum core_table table, u32 slot)
{
	const struct core *core = collector->core;
	int result = free_bins(collector, core->regions[table].base + slot);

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
	int result = take_counters(collector, TABLE_THREADS, slot);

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

	if (collect_threads_of(collector, slot) || take_counters(collector, TABLE_PROCESSES, slot))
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

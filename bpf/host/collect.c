// SPDX-License-Identifier: MIT
#include "bpf/host/collect.h"

#include <string.h>
#include <unistd.h>

#include "bpf/host/sleep_stacks.h"

#define PAUSE_US 100
#define MOST_PAUSES 1000 /* while waiting for the hooks that write to a buffer */
#define PART_ATTEMPTS 200

struct process *collect_process(const struct collector *collector, const struct core_process *held)
{
	struct process_table *table = &collector->results->ledger->processes;
	struct process *process = process_find_or_add(table, held->who);
	u64 left = READ_ACQUIRE(held->window.until), ended = READ_ACQUIRE(held->ended);
	u64 started = collector->started;
	u32 layout = (union runtime_choice){ READ_ACQUIRE(held->runtime.choice.word) }.layout;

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
	if (layout)
		process->runtime = collector->core->object->bss->runtime_layouts[layout].label;
	return process;
}

void collect_placement(const struct collector *collector, u32 slot, struct process *process)
{
	const struct core_placement *all = collector->core->placements;
	struct core_placement held;

	if (!all || READ_ACQUIRE(all[slot].birth) != process->who.birth || !all[slot].cgroup_id)
		return;
	held = all[slot];
	held.hostname[HOSTNAME_SIZE - 1] = '\0';
	results_deliver(
		collector->results,
		&(struct event){ EVENT_PLACED, .process = process,
				 .placement = &(struct placement){
					 held.cgroup_id, held.has_hostname ? held.hostname : NULL,
					 held.rss_pages == RSS_UNKNOWN ?
						 RSS_UNKNOWN :
						 held.rss_pages * (u64)getpagesize(),
					 held.in_kernel, held.low_priority } });
}

/* Members that never ran have no cell, and are listed all the same. */
static int collect_processes(const struct collector *collector, u64 time)
{
	for (u32 slot = 0; slot < collector->core->regions[TABLE_PROCESSES].size; slot++) {
		struct core_process held;
		struct process *process;

		if (!core_copy_process(collector->core, slot, &held) || held.anonymous ||
		    held.joined > time || ended_before_start(collector, &held))
			continue;
		process = collect_process(collector, &held);
		if (!process)
			return -ENOMEM;
		collect_placement(collector, slot, process);
	}
	return 0;
}

/* Makes the ledger's key for a cell's or a bin's key, @word. Returns 0 or -ENOMEM. */
static int translate_key(const struct collector *collector, u64 word, struct aggregate_key *key)
{
	u32 owner = (union owned_key){ word }.owner;
	const struct core *core = collector->core;
	u32 first_thread = core->regions[TABLE_THREADS].base;
	const struct core_thread *held;

	*key = (struct aggregate_key){ .dimension = (union owned_key){ word }.dimension };
	if (owner == NO_OWNER)
		return 0;
	held = owner >= first_thread ? &core->threads[owner - first_thread] : NULL;
	key->process = collect_process(collector, &core->processes[held ? held->process : owner]);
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

static int take_cell(const struct collector *collector, u64 key, void *held, void *seen)
{
	struct cpu_counters gain = cpu_counters_take(*(struct cpu_counters *)held, seen);
	struct aggregate_key owner;

	if (collector->dropping || cpu_counters_empty(&gain))
		return 0;
	if (translate_key(collector, key, &owner))
		return -ENOMEM;
	return ledger_add_cpu(collector->results->ledger, owner.process, owner.thread,
			      (u32)owner.dimension, &gain);
}

/*
 * Moves @count sums out of @held, and returns whether there is any to count. Hooks add to such sums
 * atomically, so they need no copy, and a late addition stays for a later interval.
 */
static bool move_sums(const struct collector *collector, u64 *held, u64 *sums, u32 count)
{
	u64 any = 0;

	for (u32 i = 0; i < count; i++)
		any |= sums[i] = held[i] ? __atomic_exchange_n(&held[i], 0, __ATOMIC_RELAXED) : 0;
	return any && !collector->dropping;
}

static int take_span_sums(const struct collector *collector, u64 key, void *held, void *unused)
{
	struct aggregate_key subject = { .dimension = key % (1ULL << SUBJECT_BITS) };
	u64 sums[SPAN_SUMS];

	if (!move_sums(collector, held, sums, SPAN_SUMS))
		return 0;
	return aggregate_add(&collector->results->ledger->aggregates[key >> SUMS_VIEW_SHIFT],
			     subject, sums, SPAN_SUMS);
}

static int take_bin(const struct collector *collector, u64 key, void *held, void *unused)
{
	struct aggregate_key owner;
	u64 sums[BIN_SUMS];

	if (!move_sums(collector, held, sums, BIN_SUMS))
		return 0;
	if (translate_key(collector, key, &owner))
		return -ENOMEM;
	if ((union owned_key){ key }.view == VIEW_SLEEP)
		return sleep_stacks_add_bin(collector->core, collector->results->ledger, owner,
					    sums);
	return ledger_add_sums(collector->results->ledger, (union owned_key){ key }.view, owner,
			       owner.dimension, sums);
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

static int take_part(const struct collector *collector, u64 key, void *held, void *last_read)
{
	const struct latency_part *part = held;
	struct latency_part now, gain, *seen = last_read;
	struct distribution *latencies;

	/* A part that cannot be read now is left for a later interval. */
	if (READ_ACQUIRE(part->begun) == seen->count || !read_whole(part, &now))
		return 0;
	gain = latency_take(&now, seen, latency_key_part(key));
	latencies = ledger_latencies(collector->results->ledger, latency_key_subject(key));
	return latencies ? distribution_add_part(latencies, latency_key_part(key), &gain) : -ENOMEM;
}

/* The hot tables that have counters. A slot is two buffers. */
static const struct {
	size_t buffer_size;
	/* Adds what a buffer has gained since it was @seen to the ledger. Returns 0 or -ENOMEM. */
	int (*take)(const struct collector *collector, u64 key, void *held, void *seen);
} hot_tables[TABLES] = {
	[TABLE_CELLS] = { sizeof(struct cpu_counters), take_cell },
	[TABLE_BINS] = { sizeof(u64[BIN_SUMS]), take_bin },
	[TABLE_SPAN_SUMS] = { sizeof(struct span_sums), take_span_sums },
	[TABLE_PARTS] = { sizeof(struct latency_part), take_part },
};

/* One buffer of a slot in a table's @memory, or in its copy, which may be NULL. */
static void *buffer_in(void *memory, enum core_table table, u32 slot, u32 buffer)
{
	return memory ? (char *)memory + (2 * slot + buffer) * hot_tables[table].buffer_size : NULL;
}

static int take_slot(const struct collector *collector, enum core_table table, u32 slot, u32 buffer)
{
	u64 key = core_key(collector->core, table, slot);

	if (key == KEY_FREE)
		return 0;
	return hot_tables[table].take(
		collector, key, buffer_in(collector->core->counters[table], table, slot, buffer),
		buffer_in(collector->seen[table], table, slot, buffer));
}

static int take_table(const struct collector *collector, enum core_table table, u32 buffer)
{
	const struct core_region *region = &collector->core->regions[table];
	int result = 0;

	for (u32 slot = 0; !result && slot < region->size + region->fixed; slot++)
		result = take_slot(collector, table, slot, buffer);
	return result;
}

int collect_and_clear(const struct collector *collector, enum core_table table, u32 slot)
{
	size_t size = 2 * hot_tables[table].buffer_size;

	if (take_slot(collector, table, slot, 0) || take_slot(collector, table, slot, 1))
		return -ENOMEM;
	memset(buffer_in(collector->core->counters[table], table, slot, 0), 0, size);
	if (collector->seen[table])
		memset(buffer_in(collector->seen[table], table, slot, 0), 0, size);
	return 0;
}

int collect_late_samples(const struct collector *collector)
{
	u32 buffer = boundary_closed_buffer(collector->core->state->boundary);
	int result = take_table(collector, TABLE_PARTS, buffer);

	return result ? result : take_table(collector, TABLE_SPAN_SUMS, buffer);
}

static int add_sum(const struct collector *collector, const struct sum_key *raw,
		   const struct sum_value *value)
{
	struct ledger *ledger = collector->results->ledger;
	struct aggregate_key key = { .process =
					     process_find_or_add(&ledger->processes, raw->process),
				     .dimension = raw->dimension };
	const struct bpf_view *view = collector->core->views[raw->view];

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
	if (view && view->add_sum)
		return view->add_sum(collector->core, ledger, key, raw->object, value);
	return aggregate_add(&ledger->aggregates[raw->view], key, &value->sum, 1);
}

static int take_keyed_table(const struct collector *collector)
{
	const struct sum_batch *batch = collector->core->sum_batch;
	int result;

	do {
		result = core_run(collector->core->object->progs.take_sums, -1);
		for (u64 i = 0; !result && !collector->dropping && i < batch->count; i++)
			result = add_sum(collector, &batch->keys[i], &batch->values[i]);
	} while (!result && batch->count == SUM_BATCH);
	return result;
}

static void await_writers(const struct core *core, u32 buffer)
{
	int pauses = 0;

	for (u32 cpu = 0; cpu < core->cpu_count; cpu++)
		while (READ_ACQUIRE(core->cpus[cpu].writing[buffer]) && pauses++ < MOST_PAUSES)
			usleep(PAUSE_US);
}

int collect_interval(struct collector *collector, u64 boundary)
{
	u32 buffer = boundary_closed_buffer(boundary);
	int result;

	collector->results->ledger->unlogged = collector->core->state->unlogged;
	memcpy(collector->results->ledger->yardsticks, collector->core->state->yardsticks,
	       sizeof(collector->core->state->yardsticks));
	collector->dropping = !collector->started;
	if (collector->dropping)
		collector->started = boundary_time(boundary);
	result = collect_processes(collector, boundary_time(boundary));
	await_writers(collector->core, buffer);
	for (enum core_table table = 0; !result && table < TABLES; table++)
		if (hot_tables[table].take)
			result = take_table(collector, table, buffer);
	if (!result && collector->config->needs & NEEDS_SUMS)
		result = take_keyed_table(collector);
	collector->dropping = false;
	return result;
}

int collector_init(struct collector *collector)
{
	const struct core *core = collector->core;
	const struct core_region *cells = &core->regions[TABLE_CELLS];
	const struct core_region *parts = &core->regions[TABLE_PARTS];

	collector->seen[TABLE_CELLS] = calloc(cells->size + cells->fixed, sizeof(struct core_cell));
	collector->seen[TABLE_PARTS] = calloc(parts->size + parts->fixed, sizeof(struct core_part));
	/* With keys, the fixed slots are read like any others. */
	for (u32 cpu = 0; cpu < cells->fixed; cpu++)
		core->keys[cells->base + cells->size + cpu] = owned_key(NO_OWNER, VIEW_CPU, cpu);
	for (u32 i = 0; i < parts->fixed; i++)
		core->keys[parts->base + parts->size + i] =
			latency_key(subject_of(SUBJECT_WAIT, 0, 0), i % WAIT_OCTAVES, SHARED_SHARD);
	return collector->seen[TABLE_CELLS] && collector->seen[TABLE_PARTS] ? 0 : -ENOMEM;
}

void collector_release(struct collector *collector)
{
	free(collector->seen[TABLE_CELLS]);
	free(collector->seen[TABLE_PARTS]);
}

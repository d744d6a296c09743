// SPDX-License-Identifier: MIT
#include "bpf/host/collect.h"

int collector_init(struct collector *collector, struct core *core,
		   const struct source_config *config)
{
	*collector = (struct collector){
		.core = core,
		.config = config,
		.seen = calloc(core->regions[TABLE_CELLS].size + core->cpu_count,
			       sizeof(struct core_cell)),
		.threads_collected = calloc(core->regions[TABLE_PROCESSES].size, sizeof(u32)),
	};
	return collector->seen && collector->threads_collected ? 0 : -ENOMEM;
}

void collector_release(struct collector *collector)
{
	free(collector->seen);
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

/* Brings the ledger's entry for a process up to date, and returns it. */
static struct process *sync_process(const struct collector *collector,
				    const struct core_process *held)
{
	struct ledger *ledger = collector->config->ledger;
	struct process *process = ledger_process(ledger, held->who);
	u64 left = READ_ACQUIRE(held->window.until), ended = READ_ACQUIRE(held->ended);

	if (!process || ledger_watch(ledger, process, sat_sub(held->joined, collector->started)))
		return NULL;
	/* The process can have left and come back any number of times since the last reading. */
	process->earlier_ns = READ_ACQUIRE(held->earlier_ns);
	process->window.since = sat_sub(READ_ACQUIRE(held->window.since), collector->started);
	if (!process->parent)
		process->parent = ledger_process(ledger, held->parent);
	process->comm = held->comm;
	process->comm.text[COMM_SIZE - 1] = '\0';
	if (left != WINDOW_OPEN || ended)
		process->window.until =
			sat_sub(left != WINDOW_OPEN ? left : ended, collector->started);
	if (left == WINDOW_OPEN && READ_ACQUIRE(held->exited))
		process->wait_status = held->wait_status;
	return process;
}

static struct row *row_of(const struct collector *collector, u32 owner, u32 cpu)
{
	const struct core *core = collector->core;
	struct ledger *ledger = collector->config->ledger;
	u32 first_thread = core->regions[TABLE_THREADS].base;
	const struct core_thread *held;
	struct process *process;
	struct thread *thread;

	if (owner == NO_OWNER)
		return ledger_row(ledger, NULL, NULL, cpu);
	held = owner >= first_thread ? &core->threads[owner - first_thread] : NULL;
	process = sync_process(collector, &core->processes[held ? held->process : owner]);
	if (!process || !held)
		return process ? ledger_row(ledger, process, NULL, cpu) : NULL;
	thread = ledger_thread(ledger, process, held->global_tid);
	if (!thread)
		return NULL;
	thread->tid = held->tid;
	thread->comm = held->comm;
	thread->comm.text[COMM_SIZE - 1] = '\0';
	return ledger_row(ledger, process, thread, cpu);
}

static int take_cell(const struct collector *collector, u32 slot, int buffer, u64 key, bool counted)
{
	struct cpu_counters gain = cpu_counters_take(collector->core->cells[slot].buffer[buffer],
						     &collector->seen[slot].buffer[buffer]);

	if (!counted || cpu_counters_empty(&gain))
		return 0;
	return ledger_add(collector->config->ledger,
			  row_of(collector, cell_key_owner(key), cell_key_cpu(key)), &gain);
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
	return result;
}

/* Two CPUs can each claim a cell for one key, so every place where one could be is looked at. */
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
		core->cells[slot] = collector->seen[slot] = (struct core_cell){ 0 };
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
		collector->config->deliver(collector->config->context, &event);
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

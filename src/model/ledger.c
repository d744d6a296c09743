// SPDX-License-Identifier: MIT
#include "model/ledger.h"

static void *put_new(struct map *map, u64 first, u64 second, size_t size)
{
	void *item = calloc(1, size);

	if (item && map_put(map, first, second, item)) {
		free(item);
		return NULL;
	}
	return item;
}

struct process *ledger_process(struct ledger *ledger, struct identity who)
{
	struct process *process = map_get(&ledger->processes_by_identity, who.tgid, who.birth);

	if (process)
		return process;
	process = put_new(&ledger->processes_by_identity, who.tgid, who.birth, sizeof(*process));
	if (!process)
		return NULL;
	process->id = ++ledger->last_id;
	process->who = who;
	process->wait_status = STATUS_RUNNING;
	return process;
}

struct thread *ledger_thread(struct ledger *ledger, const struct process *process, u32 id)
{
	struct thread *thread = map_get(&ledger->threads_by_id, process->id, id);

	return thread ? thread : put_new(&ledger->threads_by_id, process->id, id, sizeof(*thread));
}

struct row *ledger_row(struct ledger *ledger, struct process *process, struct thread *thread,
		       u32 cpu)
{
	uintptr_t owner = thread ? (uintptr_t)thread : (uintptr_t)process;
	struct row *row = map_get(&ledger->rows_by_owner, owner, cpu);

	if (row)
		return row;
	row = vec_push_new(&ledger->rows, sizeof(*row));
	if (!row || map_put(&ledger->rows_by_owner, owner, cpu, row))
		return NULL;
	row->process = process;
	row->thread = thread;
	row->cpu = cpu;
	return row;
}

int ledger_watch(struct ledger *ledger, struct process *process, u64 since)
{
	process->window.until = WINDOW_OPEN;
	if (process->watched)
		return 0;
	process->watched = process->member = true;
	process->window.since = since;
	return vec_push(&ledger->watched, process);
}

int ledger_add(struct ledger *ledger, struct row *row, const struct cpu_counters *gain)
{
	if (!row)
		return -ENOMEM;
	cpu_counters_add(&row->total, gain);
	if (row->process)
		cpu_counters_add(&row->process->total, gain);
	if (row->changed || cpu_counters_empty(gain))
		return 0;
	row->changed = true;
	return vec_push(&ledger->changed, row);
}

void ledger_turn(struct ledger *ledger)
{
	struct row *row;

	vec_for_each(row, &ledger->changed) {
		row->reported = row->total;
		row->changed = false;
	}
	ledger->changed.count = 0;
}

void ledger_clear(struct ledger *ledger)
{
	vec_clear(&ledger->watched, NULL);
	vec_clear(&ledger->changed, NULL);
	vec_clear(&ledger->rows, free);
	map_clear(&ledger->processes_by_identity, free);
	map_clear(&ledger->threads_by_id, free);
	map_clear(&ledger->rows_by_owner, NULL);
}

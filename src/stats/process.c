// SPDX-License-Identifier: MIT
#include "stats/process.h"

struct process *process_find_or_add(struct process_table *table, struct identity who)
{
	struct process *process =
		map_find_or_add(&table->by_identity, who.tgid, who.birth, NULL, sizeof(*process));

	if (process && !process->id) {
		process->id = ++table->last_id;
		process->who = who;
		process->wait_status = STATUS_RUNNING;
	}
	return process;
}

struct thread *thread_find_or_add(struct process_table *table, struct process *process, u32 id)
{
	struct thread *thread =
		map_find_or_add(&table->threads, process->id, id, NULL, sizeof(*thread));

	if (thread) {
		thread->id = id;
		thread->process = process;
	}
	return thread;
}

void comm_copy(union comm *to, union comm from)
{
	*to = from;
	to->text[COMM_SIZE - 1] = '\0';
}

int process_join(struct process_table *table, struct process *process, u64 time)
{
	process_set_periods(process, process_wall_ns(process, time),
			    (struct window){ time, WINDOW_OPEN });
	if (process->life >= LIFE_LISTED)
		return 0;
	process->life = LIFE_LISTED;
	process->joined = time;
	return vec_push(&table->members, process);
}

u64 process_wall_ns(const struct process *process, u64 time)
{
	return process->earlier_ns +
	       sat_sub(min_u64(process->window.until, time), process->window.since);
}

void process_table_clear(struct process_table *table)
{
	vec_clear(&table->members, NULL);
	map_clear(&table->by_identity, free);
	map_clear(&table->threads, free);
}

// SPDX-License-Identifier: MIT
#include "diagnosis/turn_taking.h"

#include "records/budget.h"
#include "stats/call_class.h"
#include "stats/runtime_sums.h"

#define MOST_MASTERS 65536

/* The time that threads slept in one way, and how many of them still do at the end. */
struct sleeping {
	u64 ns;
	u64 threads;
};

/* Processes of one name, without the one that started them. */
struct pool {
	struct sleeping on_locks;
	struct sleeping for_clients;
};

struct worker {
	u64 pid;
	u64 name; /* a hash of it */
	struct pool own;
	u64 behind_owner; /* its threads that wait for a mutex whose owner awaits clients */
	bool takes_turns; /* with the other processes of its pool */
	u64 turn_ns;	  /* how much of its time on locks can be a wait for a turn */
};

/*
 * flock() is left out: web applications lock sessions with it while a spare worker is idle.
 * So are a runtime's own locks.
 */
static bool may_be_for_turn(const struct record *record)
{
	return record_item(record) == ITEM_LOCK &&
	       strcmp(record_text(record, F_syscall), "flock") != 0 &&
	       !call_awaits_clients(record_text(record, F_syscall)) &&
	       !runtime_lock_named(record_get(record, F_wchan)->text);
}

int turns_add_process(struct turn_taking *turns, const struct record *process)
{
	if (turns->masters.count >= MOST_MASTERS)
		return 0;
	return map_put(&turns->masters, record_number(process, F_ppid),
		       map_key_of(0, record_text(process, F_comm)), turns);
}

int turns_add_sleep(struct turn_taking *turns, const struct record *record)
{
	bool open = record_is(record, T_blocked), for_clients;
	struct worker *worker;

	if (!open && !record_is(record, T_sleep))
		return 0;
	for_clients = call_awaits_clients(record_text(record, F_syscall));
	if (!for_clients && !may_be_for_turn(record))
		return 0;
	worker = map_find_or_add(&turns->workers, record_number(record, F_proc_id), 0, NULL,
				 sizeof(*worker));
	if (!worker)
		return -ENOMEM;
	worker->pid = record_number(record, F_pid);
	worker->name = map_key_of(0, record_text(record, F_comm));
	worker->behind_owner += open && record_number(record, F_awaits_turn);
	if (for_clients) {
		worker->own.for_clients.ns += open ? 0 : record_number(record, F_sleep_ns);
		worker->own.for_clients.threads += open;
	} else {
		worker->own.on_locks.ns += open ? 0 : record_blocked_ns(record);
		worker->own.on_locks.threads += open && !record_number(record, F_idle);
	}
	return 0;
}

static void add_sleeping(struct sleeping *sum, struct sleeping part)
{
	sum->ns += part.ns;
	sum->threads += part.threads;
}

/*
 * In a pool that takes turns, just one worker awaits clients at nearly every instant, and at least
 * one other is on the lock meanwhile. A back end that gives no reasons for sleep shows only the
 * end.
 */
static bool takes_turns(const struct pool *own, const struct pool *pool, u64 timeframe_ns)
{
	u64 least_ns = timeframe_ns - timeframe_ns / 5, most_ns = timeframe_ns + timeframe_ns / 50;

	if (!pool->on_locks.ns)
		return pool->for_clients.threads == 1 &&
		       own->on_locks.threads + own->for_clients.threads == 1;
	return pool->for_clients.ns >= least_ns && pool->for_clients.ns <= most_ns &&
	       pool->on_locks.ns >= least_ns && own->on_locks.ns + own->for_clients.ns <= most_ns;
}

int turns_settle(struct turn_taking *turns, u64 timeframe_ns)
{
	struct worker *worker;

	map_for_each(worker, &turns->workers) {
		struct pool *pool =
			map_find_or_add(&turns->pools, worker->name, 0, NULL, sizeof(*pool));

		if (!pool)
			return -ENOMEM;
		if (map_get(&turns->masters, worker->pid, worker->name))
			continue;
		add_sleeping(&pool->on_locks, worker->own.on_locks);
		add_sleeping(&pool->for_clients, worker->own.for_clients);
	}
	map_for_each(worker, &turns->workers) {
		worker->takes_turns =
			!map_get(&turns->masters, worker->pid, worker->name) &&
			takes_turns(&worker->own, map_get(&turns->pools, worker->name, 0),
				    timeframe_ns);
		worker->turn_ns = max_u64(worker->behind_owner, worker->takes_turns) * timeframe_ns;
	}
	return 0;
}

static struct worker *worker_of(const struct turn_taking *turns, const struct record *record)
{
	return may_be_for_turn(record) ?
		       map_get(&turns->workers, record_number(record, F_proc_id), 0) :
		       NULL;
}

u64 turns_take_sleep(const struct turn_taking *turns, const struct record *sleep)
{
	struct worker *worker = worker_of(turns, sleep);
	u64 ns = worker ? min_u64(record_blocked_ns(sleep), worker->turn_ns) : 0;

	if (worker)
		worker->turn_ns -= ns;
	return ns;
}

bool turns_awaited_by(const struct turn_taking *turns, const struct record *blocked)
{
	const struct worker *worker = worker_of(turns, blocked);

	if (record_has(blocked, F_awaits_turn))
		return record_number(blocked, F_awaits_turn);
	return worker && worker->takes_turns;
}

void turns_clear(struct turn_taking *turns)
{
	map_clear(&turns->workers, free);
	map_clear(&turns->pools, free);
	map_clear(&turns->masters, NULL);
}

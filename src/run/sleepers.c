// SPDX-License-Identifier: MIT
#include "run/sleepers.h"

#include "stats/call_class.h"
#include "stats/kernel_waits.h"
#include "stats/syscall_name.h"
#include "target/sleeping.h"

/* Threads of one process that sleep in the same way are in the same kernel function, or nearly. */
static bool is_alike(const struct sleeper *a, const struct sleeper *b)
{
	return a && a->asleep && a->kind && a->process == b->process && a->kind == b->kind;
}

static struct sleeping_thread thread_of(const struct sleeper *sleeper, int proc)
{
	return (struct sleeping_thread){ proc, (int)sleeper->process->who.pid, (int)sleeper->tid,
					 call_classes() };
}

/* With @each, every thread's own wchan is read. That is too slow to do in every interval. */
static void add_details(const struct sleepers *sleepers, int proc, bool each)
{
	const struct sleeper *previous = NULL;
	struct sleep_facts facts;
	struct sleeper *sleeper;

	vec_for_each(sleeper, &sleepers->all) {
		struct sleeping_thread thread = thread_of(sleeper, proc);

		if (!sleeper->asleep)
			continue;
		if (!sleeper->kind && proc_sleep_facts(&thread, &facts))
			sleeper->kind =
				sleep_kind_of(&facts, call_class_of(call_classes(), &facts));
		if (!each && is_alike(previous, sleeper))
			memcpy(sleeper->wchan, previous->wchan, WCHAN_SIZE);
		else
			proc_wchan(proc, thread.pid, thread.tid, sleeper->wchan, WCHAN_SIZE);
		if (sleeper->kind)
			sleeper->kind = kind_with_reason(
				sleeper->kind, kernel_wait_reason(kernel_wait_in(sleeper->wchan)));
		previous = sleeper;
	}
}

/* Lists the threads that await clients, by process name and by id in their own namespace. */
static int find_listeners(const struct sleepers *sleepers, int proc, struct map *listeners)
{
	struct sleeper *sleeper;

	vec_for_each(sleeper, &sleepers->all) {
		struct sleeping_thread thread = thread_of(sleeper, proc);

		if (kind_reason(sleeper->kind) == SLEEP_POLL &&
		    call_awaits_clients(syscall_name(kind_call(sleeper->kind)).name) &&
		    map_put(listeners, map_key_of(0, sleeper->process->comm.text),
			    proc_own_tid(&thread), sleeper))
			return -ENOMEM;
	}
	return 0;
}

static bool is_blocked_on_lock(const struct sleeper *sleeper)
{
	return (sleeper->kind & (KIND_REASON_MASK | KIND_IDLE)) == SLEEP_LOCK;
}

/* A thread that waits for a mutex whose owner awaits clients is only next in line for a client. */
static int find_turns(const struct sleepers *sleepers, int proc)
{
	struct map listeners = { 0 };
	struct sleeper *sleeper;
	bool any = false;
	int result;

	vec_for_each(sleeper, &sleepers->all)
		any |= is_blocked_on_lock(sleeper);
	result = any ? find_listeners(sleepers, proc, &listeners) : 0;
	vec_for_each(sleeper, &sleepers->all) {
		struct sleeping_thread thread = thread_of(sleeper, proc);
		u32 owner = listeners.count && is_blocked_on_lock(sleeper) ?
				    proc_mutex_owner(&thread) :
				    0;

		sleeper->owner_known = owner;
		sleeper->awaits_turn =
			owner &&
			map_get(&listeners, map_key_of(0, sleeper->process->comm.text), owner);
	}
	map_clear(&listeners, NULL);
	return result;
}

static void lengthen(const struct sleepers *sleepers, u64 ns)
{
	struct sleeper *sleeper;

	vec_for_each(sleeper, &sleepers->all) {
		sleeper->for_ns += ns;
		sleeper->call_ns += ns;
	}
}

int sleepers_update(struct run *run, u64 timeframe_ns, bool last, struct error *error)
{
	struct ledger *ledger = &run->ledger;
	struct sleepers *sleepers = &ledger->sleepers;
	bool still = !run->quiet && ledger_nothing_ran(ledger);
	bool open_calls = !run->quiet && config_has_view(run->config, VIEW_SYSCALL);
	int result;

	if (still && !last && sleepers->detailed && sleepers->alive == run->source->alive &&
	    sleepers->last_process_id == ledger->processes.last_id) {
		lengthen(sleepers, timeframe_ns);
		return 0;
	}
	vec_clear(&sleepers->all, free);
	sleepers->detailed = still || last;
	if (!sleepers->detailed && !open_calls)
		return 0;
	result = run->source->ops->list_sleepers(run->source, error);
	if (!result && sleepers->detailed)
		add_details(sleepers, run->target->proc, last);
	if (!result && last && find_turns(sleepers, run->target->proc))
		result = error_no_memory(error);
	sleepers->last_process_id = ledger->processes.last_id;
	sleepers->alive = run->source->alive;
	return result;
}

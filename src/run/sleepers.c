// SPDX-License-Identifier: MIT
#include "run/sleepers.h"

#include "stats/call_class.h"
#include "target/sleeping.h"

/* Threads of one process that sleep in the same way are in the same kernel function, or nearly. */
static bool is_alike(const struct sleeper *a, const struct sleeper *b)
{
	return a && a->asleep && a->kind && a->process == b->process && a->kind == b->kind;
}

/* With @each, every thread's own wchan is read. That is too slow to do in every interval. */
static void add_details(const struct sleepers *sleepers, int proc, bool each)
{
	const struct sleeper *previous = NULL;
	struct sleep_facts facts;
	struct sleeper *sleeper;

	vec_for_each(sleeper, &sleepers->all) {
		int pid = (int)sleeper->process->who.pid, tid = (int)sleeper->tid;

		if (!sleeper->asleep)
			continue;
		if (!sleeper->kind && proc_sleep_facts(proc, pid, tid, &facts))
			sleeper->kind =
				sleep_kind_of(&facts, call_class_of(call_classes(), &facts));
		if (!each && is_alike(previous, sleeper))
			memcpy(sleeper->wchan, previous->wchan, WCHAN_SIZE);
		else
			proc_wchan(proc, pid, tid, sleeper->wchan, WCHAN_SIZE);
		previous = sleeper;
	}
}

static void lengthen(const struct sleepers *sleepers, u64 ns)
{
	struct sleeper *sleeper;

	vec_for_each(sleeper, &sleepers->all) {
		sleeper->for_ns += ns;
		sleeper->call_ns += ns;
	}
}

int sleepers_update(struct run *run, u64 span_ns, bool last, struct error *error)
{
	struct ledger *ledger = &run->ledger;
	struct sleepers *sleepers = &ledger->sleepers;
	bool still = !run->quiet && ledger_nothing_ran(ledger);
	bool open_calls = !run->quiet && config_has_view(run->config, VIEW_SYSCALL);
	int result;

	if (still && !last && sleepers->detailed && sleepers->alive == run->source->alive &&
	    sleepers->last_process_id == ledger->processes.last_id) {
		lengthen(sleepers, span_ns);
		return 0;
	}
	vec_clear(&sleepers->all, free);
	sleepers->detailed = still || last;
	if (!sleepers->detailed && !open_calls)
		return 0;
	result = run->source->ops->list_sleepers(run->source, error);
	if (!result && sleepers->detailed)
		add_details(sleepers, run->target->proc, last);
	sleepers->last_process_id = ledger->processes.last_id;
	sleepers->alive = run->source->alive;
	return result;
}

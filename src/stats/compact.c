// SPDX-License-Identifier: MIT
#include "stats/compact.h"

#include <sched.h>

#define DUE_GROWTH 4096
#define URGENT_GROWTH 100000
#define EXITED_ID (~0U) /* of the thread that stands for a process's exited ones */
#define EXITED_NAME "(exited)"

static size_t size_of(const struct ledger *ledger)
{
	return ledger->processes_by_identity.count + ledger->threads_by_id.count +
	       ledger->rows.count + ledger->blames.count + ledger->hits.count;
}

bool compaction_is_due(const struct ledger *ledger)
{
	return size_of(ledger) > ledger->folding.size + ledger->folding.size / 4 + DUE_GROWTH;
}

bool compaction_is_urgent(const struct ledger *ledger)
{
	return size_of(ledger) > ledger->folding.size + URGENT_GROWTH;
}

/* A reused id only puts the folding off. Of one outside procstat's namespace nothing is known. */
static bool has_exited(u32 id)
{
	return !id || (sched_getscheduler((pid_t)id) < 0 && errno == ESRCH);
}

static bool thread_has_exited(const struct process *process, const struct thread *thread)
{
	return thread->id != EXITED_ID && (process->ended || has_exited(thread->tid));
}

/* Of something that has exited. */
static enum fate fate_of(u64 *exited, u64 kept)
{
	return ++*exited <= kept ? FATE_KEPT : FATE_FOLDED;
}

static bool is_open(const struct process *process)
{
	return process->fate == FATE_OPEN && !process->held && !process->needed;
}

static void judge_processes(struct ledger *ledger)
{
	struct process *process;

	map_for_each(process, &ledger->processes_by_identity)
		process->needed = false;
	map_for_each(process, &ledger->processes_by_identity) {
		if (process->ended || !(process->watched || process->held))
			process->parent = NULL;
		else if (process->parent)
			process->parent->needed = true;
	}
	vec_for_each(process, &ledger->watched) {
		if (is_open(process) && process->ended)
			process->fate = fate_of(&ledger->folding.members, KEPT_PROCESSES);
	}
	map_for_each(process, &ledger->processes_by_identity) {
		if (is_open(process) && !process->watched && process->who.tgid &&
		    process->who.tgid != UNKNOWN_TGID && has_exited(process->who.pid))
			process->fate = fate_of(&ledger->folding.strangers, KEPT_PROCESSES);
	}
}

static void judge_threads(struct ledger *ledger)
{
	struct thread *thread;

	map_for_each(thread, &ledger->threads_by_id) {
		if (thread->process->fate == FATE_FOLDED)
			thread->fate = FATE_FOLDED;
		else if (thread->fate == FATE_OPEN && !thread->held &&
			 thread_has_exited(thread->process, thread))
			thread->fate = fate_of(&ledger->folding.threads, KEPT_THREADS);
	}
}

/* Where @process's figures belong: with itself, or with its name. NULL if memory ran out. */
static struct process *heir_of(struct ledger *ledger, struct process *process)
{
	struct map *heirs = &ledger->folding.heirs;
	union comm name = comm_of(process->comm.text);
	struct process *heir;

	if (process->fate != FATE_FOLDED)
		return process;
	if (heirs->count >= MAX_EXITED_GROUPS && !map_get(heirs, name.words[0], name.words[1]))
		name = comm_of("(other)");
	heir = map_need(heirs, name.words[0], name.words[1], NULL, sizeof(*heir));
	if (heir && !heir->id)
		*heir = (struct process){ ++ledger->last_id, .comm = name, .fate = FATE_HEIR };
	return heir;
}

/* Each of these returns 1 if the item is to leave its list, else 0, or -ENOMEM. */

static int fold_member(struct ledger *ledger, void *item)
{
	struct process *process = item, *heir = heir_of(ledger, process);

	if (!heir)
		return -ENOMEM;
	heir->folded += heir != process;
	return heir != process;
}

static int is_folded_row(struct ledger *ledger, void *item)
{
	const struct row *row = item;

	return row->thread ? row->thread->fate == FATE_FOLDED :
			     row->process && row->process->fate == FATE_FOLDED;
}

static int fold_row(struct ledger *ledger, void *item)
{
	struct row *row = item, *sum;
	struct thread *thread = NULL;
	struct process *heir;

	if (!is_folded_row(ledger, row))
		return 0;
	heir = heir_of(ledger, row->process);
	if (heir && row->thread && (thread = ledger_thread(ledger, heir, EXITED_ID)))
		thread->comm = comm_of(EXITED_NAME);
	sum = heir && (thread || !row->thread) ? ledger_row(ledger, heir, thread, row->cpu) : NULL;
	if (!sum || (row->changed && !sum->changed && vec_push(&ledger->changed, sum)))
		return -ENOMEM;
	sum->changed |= row->changed;
	cpu_counters_add(&sum->total, &row->total);
	cpu_counters_add(&sum->reported, &row->reported);
	free(map_remove(&ledger->rows_by_owner, row_owner(row->process, row->thread), row->cpu));
	return 1;
}

static int is_folded_blame(struct ledger *ledger, void *item)
{
	const struct blame *blame = item;

	return blame->waiter->fate == FATE_FOLDED || blame->holder->fate == FATE_FOLDED;
}

static int fold_blame(struct ledger *ledger, void *item)
{
	const struct blame *blame = item;

	if (!is_folded_blame(ledger, item))
		return 0;
	if (ledger_add_blame(ledger, (struct blame){ heir_of(ledger, blame->waiter),
						     heir_of(ledger, blame->holder),
						     blame->recent_ns, blame->total_ns }))
		return -ENOMEM;
	free(map_remove(&ledger->blames_by_pair, blame->waiter->id, blame->holder->id));
	return 1;
}

static int fold_hits(struct ledger *ledger, void *item)
{
	struct hits *hits = item, more = *hits;

	if (hits->thread.fate == FATE_OPEN && hits->process->fate != FATE_FOLDED &&
	    thread_has_exited(hits->process, &hits->thread))
		hits->thread.fate = fate_of(&ledger->folding.hits, KEPT_THREADS);
	if (hits->thread.fate != FATE_FOLDED && hits->process->fate != FATE_FOLDED)
		return 0;
	more.process = heir_of(ledger, hits->process);
	more.thread = (struct thread){ 0, comm_of(EXITED_NAME), .id = EXITED_ID };
	if (ledger_add_hits(ledger, more))
		return -ENOMEM;
	free(map_remove(&ledger->hits_by_thread, hits->process->id, hits_key(hits)));
	return 1;
}

/* @leaves may append to the list. */
static int sift(struct ledger *ledger, struct vec *list, int (*leaves)(struct ledger *, void *))
{
	size_t count = 0;
	int result = 0;

	for (size_t at = 0; at < list->count; at++) {
		int verdict = leaves(ledger, list->items[at]);

		if (verdict <= 0)
			list->items[count++] = list->items[at];
		if (verdict < 0)
			result = verdict;
	}
	list->count = count;
	return result;
}

static int forget(struct ledger *ledger)
{
	struct vec threads = { 0 }, processes = { 0 };
	struct process *process;
	struct thread *thread;
	int result = 0;

	map_for_each(thread, &ledger->threads_by_id)
		result |= thread->fate == FATE_FOLDED ? vec_push(&threads, thread) : 0;
	map_for_each(process, &ledger->processes_by_identity)
		result |= process->fate == FATE_FOLDED ? vec_push(&processes, process) : 0;
	vec_for_each(thread, &threads)
		map_remove(&ledger->threads_by_id, thread->process->id, thread->id);
	vec_for_each(process, &processes)
		map_remove(&ledger->processes_by_identity, process->who.tgid, process->who.birth);
	vec_clear(&threads, free);
	vec_clear(&processes, free);
	return result;
}

int ledger_compact(struct ledger *ledger)
{
	judge_processes(ledger);
	judge_threads(ledger);
	if (sift(ledger, &ledger->watched, fold_member) ||
	    sift(ledger, &ledger->changed, is_folded_row) ||
	    sift(ledger, &ledger->rows, fold_row) ||
	    sift(ledger, &ledger->recent_blames, is_folded_blame) ||
	    sift(ledger, &ledger->blames, fold_blame) || sift(ledger, &ledger->hits, fold_hits) ||
	    forget(ledger))
		return -ENOMEM;
	ledger->folding.size = size_of(ledger);
	return 0;
}

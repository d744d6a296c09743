// SPDX-License-Identifier: MIT
#include "stats/compact.h"

#include <sched.h>

#include "stats/group_sums.h"

#define DUE_GROWTH 4096
#define URGENT_GROWTH 100000
#define EXITED_THREADS (~0U) /* the id of the thread that stands for a process's merged ones */

static size_t size_of(const struct ledger *ledger)
{
	size_t size = ledger->processes.by_identity.count + ledger->processes.threads.count;

	for (int view = 0; view < VIEWS; view++)
		size += ledger->aggregates[view].entries.count;
	return size;
}

bool compaction_is_due(const struct ledger *ledger)
{
	size_t last = ledger->compaction.size;

	return size_of(ledger) > last + last / 4 + DUE_GROWTH;
}

bool compaction_is_urgent(const struct ledger *ledger)
{
	return size_of(ledger) > ledger->compaction.size + URGENT_GROWTH;
}

/*
 * Whether no task has this id. A reused id only delays the merging. A task outside procstat's PID
 * namespace has the id 0 and cannot be checked, so it counts as exited.
 */
static bool has_exited(u32 id)
{
	return !id || (sched_getscheduler((pid_t)id) < 0 && errno == ESRCH);
}

/* Counts one more exit in *@exited. The first @kept keep their own figures. */
static enum retention retention_of_next(u64 *exited, u64 kept)
{
	return ++*exited <= kept ? RETENTION_KEPT : RETENTION_MERGED;
}

static bool can_decide(const struct process *process)
{
	return process->retention == RETENTION_UNDECIDED && !process->pinned &&
	       !process->has_live_child;
}

/* A parent must outlast each child whose `process` record is still to be written. */
static void find_parents(const struct process_table *table)
{
	struct process *process;

	map_for_each(process, &table->by_identity)
		process->has_live_child = false;
	map_for_each(process, &table->by_identity) {
		if (process->life == LIFE_ENDED ||
		    (process->life < LIFE_LISTED && !process->pinned))
			process->parent = NULL;
		else if (process->parent)
			process->parent->has_live_child = true;
	}
}

static void decide(const struct process_table *table, struct compaction *state)
{
	struct process *process;
	struct thread *thread;

	vec_for_each(process, &table->members) {
		if (can_decide(process) && process->life == LIFE_ENDED)
			process->retention =
				retention_of_next(&state->exited_members, KEPT_PROCESSES);
	}
	map_for_each(process, &table->by_identity) {
		if (can_decide(process) && process->life < LIFE_LISTED && process->who.tgid &&
		    process->who.tgid < THROTTLED_TGID && has_exited(process->who.pid))
			process->retention =
				retention_of_next(&state->exited_non_members, KEPT_PROCESSES);
	}
	map_for_each(thread, &table->threads) {
		if (thread->process->retention == RETENTION_MERGED)
			thread->retention = RETENTION_MERGED;
		else if (thread->retention == RETENTION_UNDECIDED && !thread->pinned &&
			 thread->id != EXITED_THREADS &&
			 (thread->process->life == LIFE_ENDED || has_exited(thread->tid)))
			thread->retention = retention_of_next(&state->exited_threads, KEPT_THREADS);
	}
}

static u64 key_of(union comm name, const struct group *within)
{
	return within ? map_key_of(name.words[1], within->name) : name.words[1];
}

/* If *@process is being merged, replaces it with its rollup. Returns 0 or -ENOMEM. */
static int to_rollup(struct ledger *ledger, struct process **process)
{
	struct map *rollups = &ledger->compaction.rollups;
	struct process *rollup;
	struct group *within;
	union comm name;

	if (!*process || (*process)->retention != RETENTION_MERGED)
		return 0;
	if (process_stands_for_group(*process)) {
		*process = &ledger->compaction.exited->owner;
		return 0;
	}
	name = comm_of((*process)->comm.text);
	within = (*process)->group;
	if (rollups->count >= MAX_ROLLUPS &&
	    !map_get(rollups, name.words[0], key_of(name, within))) {
		name = comm_of("(other)");
		within = NULL;
	}
	rollup = map_find_or_add(rollups, name.words[0], key_of(name, within), NULL,
				 sizeof(*rollup));
	if (!rollup)
		return -ENOMEM;
	if (!rollup->id)
		*rollup = (struct process){ .id = ++ledger->processes.last_id,
					    .comm = name,
					    .group = within,
					    .retention = RETENTION_ROLLUP };
	*process = rollup;
	return 0;
}

static int merge_members(struct ledger *ledger)
{
	struct vec *members = &ledger->processes.members;
	struct process *process;
	size_t kept = 0;

	vec_for_each(process, members) {
		if (process->retention != RETENTION_MERGED)
			members->items[kept++] = process;
		else if (to_rollup(ledger, &process))
			return -ENOMEM;
		else
			process->rollup_size++;
	}
	members->count = kept;
	return 0;
}

static int merge_key(void *context, struct aggregate_key *key)
{
	struct ledger *ledger = context;

	if (to_rollup(ledger, &key->process) || to_rollup(ledger, &key->peer))
		return -ENOMEM;
	if (!key->thread || key->thread->retention != RETENTION_MERGED)
		return 0;
	key->thread = thread_find_or_add(&ledger->processes, key->process, EXITED_THREADS);
	if (!key->thread)
		return -ENOMEM;
	key->thread->comm = comm_of("(exited)");
	return 0;
}

/* Frees what was merged. It is listed first, because a map must not change while it is walked. */
static int free_merged(struct process_table *table)
{
	struct vec threads = { 0 }, processes = { 0 };
	struct process *process;
	struct thread *thread;
	int result = 0;

	map_for_each(thread, &table->threads) {
		if (!result && thread->retention == RETENTION_MERGED)
			result = vec_push(&threads, thread);
	}
	map_for_each(process, &table->by_identity) {
		if (!result && process->retention == RETENTION_MERGED)
			result = vec_push(&processes, process);
	}
	vec_for_each(thread, &threads)
		map_remove(&table->threads, thread->process->id, thread->id);
	vec_for_each(process, &processes)
		map_remove(&table->by_identity, process->who.tgid, process->who.birth);
	vec_clear(&threads, free);
	vec_clear(&processes, free);
	return result;
}

static void leave_retired(const struct compaction *state, struct group **group)
{
	if (*group && (*group)->owner.retention == RETENTION_MERGED)
		*group = state->exited;
}

/* Units and pods come and go, so past KEPT_GROUPS those that have ended are added together. */
static int retire_groups(struct ledger *ledger)
{
	struct compaction *state = &ledger->compaction;
	struct endpoint *endpoint;
	struct process *process;
	struct group *group;

	if (ledger->groups.all.count <= KEPT_GROUPS)
		return 0;
	state->exited = group_named(&ledger->groups, GROUP_REST, EXITED_NAME);
	if (!state->exited)
		return -ENOMEM;
	vec_for_each(group, &ledger->groups.all)
		group->in_use = group->kind == GROUP_REST || group->open.sums[GROUP_THREAD_NS];
	vec_for_each(process, &ledger->processes.members)
		if (process->group && process->life != LIFE_ENDED)
			process->group->in_use = true;
	vec_for_each(group, &ledger->groups.all) {
		if (group->in_use)
			continue;
		group->owner.retention = RETENTION_MERGED;
		group_figures_add(&state->exited->open, &group->open);
		group_figures_add(&state->exited->total, &group->total);
	}
	map_for_each(process, &ledger->processes.by_identity)
		leave_retired(state, &process->group);
	map_for_each(process, &state->rollups)
		leave_retired(state, &process->group);
	vec_for_each(endpoint, &ledger->endpoints)
		leave_retired(state, &endpoint->group);
	return 0;
}

int ledger_compact(struct ledger *ledger)
{
	find_parents(&ledger->processes);
	decide(&ledger->processes, &ledger->compaction);
	if (ledger->has_groups && (groups_take_merged(ledger) || retire_groups(ledger)))
		return -ENOMEM;
	if (merge_members(ledger))
		return -ENOMEM;
	for (int view = 0; view < VIEWS; view++)
		if (aggregate_rekey(&ledger->aggregates[view], merge_key, ledger))
			return -ENOMEM;
	if (free_merged(&ledger->processes))
		return -ENOMEM;
	groups_drop_merged(&ledger->groups);
	ledger->compaction.size = size_of(ledger);
	return 0;
}

// SPDX-License-Identifier: MIT
#include "stats/ledger.h"

int ledger_add_cpu(struct ledger *ledger, struct process *process, struct thread *thread, u32 cpu,
		   const struct cpu_counters *gain)
{
	struct aggregate_key key = { .process = process, .thread = thread, .dimension = cpu };

	if (cpu_counters_empty(gain))
		return 0;
	if (process)
		cpu_counters_add(&process->total, gain);
	return aggregate_add(&ledger->aggregates[VIEW_CPU], key, (const u64 *)gain, CPU_COUNTERS);
}

int ledger_add_sums(struct ledger *ledger, enum view_id view, struct aggregate_key key,
		    u64 dimension, const u64 sums[BIN_SUMS])
{
	key.dimension = dimension;
	return sums_are_zero(sums) ? 0 :
				     aggregate_add(&ledger->aggregates[view], key, sums, BIN_SUMS);
}

struct process *ledger_peer(struct ledger *ledger, struct identity who, union comm comm)
{
	struct process *process = process_find_or_add(&ledger->processes, who);

	if (process && process->life < LIFE_LISTED)
		comm_copy(&process->comm, comm);
	return process;
}

struct distribution *ledger_latencies(struct ledger *ledger, u64 subject)
{
	return aggregate_distribution(&ledger->aggregates[subject_view(subject)],
				      (struct aggregate_key){ .dimension = subject });
}

const struct distribution *ledger_read(const struct ledger *ledger, u64 subject, bool total)
{
	static const struct distribution empty;
	const struct aggregate_entry *entry =
		aggregate_find(&ledger->aggregates[subject_view(subject)],
			       (struct aggregate_key){ .dimension = subject });

	return entry ? entry_distribution(entry, total) : &empty;
}

u64 ledger_calls(const struct ledger *ledger, u64 subject, bool total)
{
	return distribution_calls(ledger_read(ledger, subject, total));
}

struct traps ledger_traps(const struct ledger *ledger, u64 subject, bool total)
{
	struct traps traps;

	for (u32 kind = 0; kind < TRAP_NONE; kind++)
		traps.counts[kind] = ledger_calls(ledger, subject + kind, total);
	return traps;
}

u64 ledger_cost_ns(const struct ledger *ledger, struct traps traps)
{
	u64 ns = 0;

	for (u32 kind = 0; kind < TRAP_NONE; kind++)
		ns += traps.counts[kind] * ledger->probes.trap_ns[kind];
	return ns;
}

int ledger_rotate(struct ledger *ledger)
{
	struct kept_span *kept;

	vec_for_each(kept, &ledger->slowest)
		kept->unlogged = false;
	memcpy(ledger->earlier_yardsticks, ledger->yardsticks, sizeof(ledger->yardsticks));
	groups_rotate(&ledger->groups);
	for (int view = 0; view < VIEWS; view++)
		if (aggregate_rotate(&ledger->aggregates[view]))
			return -ENOMEM;
	return 0;
}

void ledger_clear(struct ledger *ledger)
{
	for (int view = 0; view < VIEWS; view++)
		aggregate_clear(&ledger->aggregates[view]);
	process_table_clear(&ledger->processes);
	groups_clear(&ledger->groups);
	vec_clear(&ledger->sleepers.all, free);
	vec_clear(&ledger->objects, free);
	map_clear(&ledger->object_numbers, NULL);
	vec_clear(&ledger->endpoints, free);
	call_tree_clear(&ledger->calls);
	free(ledger->recent_samples);
	vec_clear(&ledger->limits, limit_free);
	vec_clear(&ledger->slowest, free);
	stack_table_clear(&ledger->stacks);
	stack_table_clear(&ledger->goroutine_stacks);
	bitset_clear(&ledger->probes.kretprobes);
	bitset_clear(&ledger->probes.loaded_files);
	bitset_clear(&ledger->probes.replaced_files);
	map_clear(&ledger->compaction.rollups, free);
}

// SPDX-License-Identifier: MIT
/* The keyed aggregate: rotation, limits, and compaction of what has exited. */
#include <stdio.h>
#include <string.h>

#include "stats/compact.h"
#include "unit.h"

static struct ledger ledger;
static struct aggregate *const sums = &ledger.aggregates[VIEW_COUNT];

static int clear(void **state)
{
	ledger_clear(&ledger);
	ledger = (struct ledger){ 0 };
	return 0;
}

static void add(struct aggregate_key key, u64 amount)
{
	assert_int_equal(aggregate_add(sums, key, &amount, 1), 0);
}

static u64 sum_of(struct aggregate_key key, bool total)
{
	const struct aggregate_entry *entry = aggregate_find(sums, key);

	return entry ? *entry_sums(entry, total) : 0;
}

static u64 sum_of_all(bool total)
{
	const struct aggregate_entry *entry;
	u64 sum = 0;

	vec_for_each(entry, aggregate_entries(sums, total))
		sum += *entry_sums(entry, total);
	return sum;
}

/* Every member has the same PID, as if that were reused each time. */
static struct process *new_member(const char *name)
{
	struct process *process = process_find_or_add(
		&ledger.processes,
		(struct identity){ .birth = ledger.processes.last_id, .tgid = 7 });

	process->comm = comm_of(name);
	assert_int_equal(process_join(&ledger.processes, process, 0), 0);
	return process;
}

static struct process *rollup_named(const char *name)
{
	union comm comm = comm_of(name);

	return map_get(&ledger.compaction.rollups, comm.words[0], comm.words[1]);
}

static void each_part_of_a_key_tells_entries_apart(void **state)
{
	struct process *a = new_member("a"), *b = new_member("b");
	const struct aggregate_key keys[] = {
		{ 0 },
		{ a },
		{ b },
		{ a, thread_find_or_add(&ledger.processes, a, 1) },
		{ a, .peer = b },
		{ b, .peer = a },
		{ a, .dimension = 1 },
		{ a, NULL, b, 1 },
	};

	for (u64 i = 0; i < 2 * 8; i++)
		add(keys[i % 8], 1 + i % 8);
	for (u64 i = 0; i < 8; i++)
		assert_int_equal(sum_of(keys[i], false), 2 * (1 + i));
}

static void an_interval_lists_only_what_changed_in_it(void **state)
{
	struct aggregate_key first = { .dimension = 1 }, second = { .dimension = 2 };

	add(first, 5);
	add(second, 7);
	assert_int_equal(ledger_rotate(&ledger), 0);
	add(second, 1);
	assert_int_equal(aggregate_entries(sums, false)->count, 1);
	assert_true(sum_of(second, false) == 1 && sum_of(second, true) == 7);
	assert_true(sum_of(first, false) == 0 && sum_of(first, true) == 5);
}

static void past_its_limit_only_new_keys_are_lost(void **state)
{
	struct aggregate *latencies = &ledger.aggregates[VIEW_SYSCALL];
	u64 lost = 0;

	latencies->limit = 2;
	latencies->lost = &lost;
	for (u32 call = 0; call < 8; call++)
		distribution_add_untimed(
			ledger_latencies(&ledger, subject_of(SUBJECT_SYSCALL, call % 4, 0)), 1);
	assert_int_equal(lost, 4);
	assert_int_equal(latencies->entries.count, 2);
	assert_int_equal(ledger_calls(&ledger, subject_of(SUBJECT_SYSCALL, 1, 0), false), 2);
}

static void compaction_merges_owners_threads_and_peers(void **state)
{
	struct process *server = new_member("server"), *group;

	for (int i = 0; i < KEPT_PROCESSES + 3; i++) {
		struct process *job = new_member("job");

		add((struct aggregate_key){ job, thread_find_or_add(&ledger.processes, job, 7) },
		    1);
		add((struct aggregate_key){ server, .peer = job }, 10);
		process_end(job);
	}
	assert_int_equal(ledger_compact(&ledger), 0);
	group = rollup_named("job");
	assert_int_equal(group->rollup_size, 3);
	assert_int_equal(ledger.processes.members.count, 1 + KEPT_PROCESSES);
	assert_int_equal(sums->entries.count, 2 * KEPT_PROCESSES + 2);
	assert_int_equal(sum_of((struct aggregate_key){ server, .peer = group }, false), 30);
	assert_int_equal(sum_of((struct aggregate_key){ group, thread_find_or_add(&ledger.processes,
										  group, ~0U) },
				false),
			 3);
}

static void a_pinned_process_and_a_live_childs_parent_are_not_merged(void **state)
{
	struct process *pinned = new_member("pinned"), *parent = new_member("parent");
	struct process *child = new_member("child");

	ledger.compaction.exited_members = KEPT_PROCESSES;
	child->parent = parent;
	process_pin(pinned, true);
	process_end(pinned);
	process_end(parent);
	assert_int_equal(ledger_compact(&ledger), 0);
	assert_int_equal(ledger.processes.members.count, 3);
	process_pin(pinned, false);
	process_end(child);
	assert_int_equal(ledger_compact(&ledger), 0);
	assert_int_equal(ledger.processes.members.count, 0);
}

static void names_past_the_limit_share_one_group(void **state)
{
	ledger.compaction.exited_members = KEPT_PROCESSES;
	for (int i = 0; i < MAX_ROLLUPS + 5; i++) {
		char name[COMM_SIZE];

		snprintf(name, sizeof(name), "job%d", i);
		process_end(new_member(name));
	}
	assert_int_equal(ledger_compact(&ledger), 0);
	assert_int_equal(rollup_named("(other)")->rollup_size, 5);
}

static u64 calls_of_all(bool total)
{
	const struct aggregate_entry *entry;
	u64 calls = 0;

	vec_for_each(entry, aggregate_entries(&ledger.aggregates[VIEW_FUNC], total))
		calls += distribution_calls(entry_distribution(entry, total));
	return calls;
}

/* Compaction can come in the middle of an interval, and must change neither it nor the total. */
static void nothing_is_lost_or_doubled_by_rotation_or_compaction(void **state)
{
	struct process *live[8];
	u64 open = 0, closed = 0;

	ledger.compaction.exited_members = KEPT_PROCESSES - 20;
	for (int i = 0; i < 8; i++)
		live[i] = new_member("first");
	for (int step = 0; step < 5000; step++) {
		struct process **one = &live[random_below(8)];
		struct aggregate_key key = { *one, .dimension = random_below(3) };
		u64 amount = 1 + random_below(1000);

		key.thread = random_below(2) ?
				     thread_find_or_add(&ledger.processes, *one, random_below(3)) :
				     NULL;
		key.peer = random_below(2) ? live[random_below(8)] : NULL;
		add(key, amount);
		distribution_add_untimed(aggregate_distribution(&ledger.aggregates[VIEW_FUNC], key),
					 amount);
		open += amount;
		if (!random_below(10)) {
			process_end(*one);
			*one = new_member(random_below(2) ? "cc" : "ld");
		}
		if (!random_below(50))
			assert_int_equal(ledger_compact(&ledger), 0);
		if (random_below(100))
			continue;
		assert_true(sum_of_all(false) == open && calls_of_all(false) == open);
		assert_int_equal(ledger_rotate(&ledger), 0);
		closed += open;
		open = 0;
		assert_true(sum_of_all(true) == closed && calls_of_all(true) == closed);
	}
	assert_true(rollup_named("cc")->rollup_size > 100);
}

#define CLEARED(test) cmocka_unit_test_teardown(test, clear)

UNIT_MAIN(CLEARED(each_part_of_a_key_tells_entries_apart),
	  CLEARED(an_interval_lists_only_what_changed_in_it),
	  CLEARED(past_its_limit_only_new_keys_are_lost),
	  CLEARED(compaction_merges_owners_threads_and_peers),
	  CLEARED(a_pinned_process_and_a_live_childs_parent_are_not_merged),
	  CLEARED(names_past_the_limit_share_one_group),
	  CLEARED(nothing_is_lost_or_doubled_by_rotation_or_compaction))

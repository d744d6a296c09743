// SPDX-License-Identifier: MIT
/* The profile's rules, on made-up samples, mappings and perf maps. */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "profile/spaces.h"
#include "stats/profile_samples.h"
#include "stats/profile_shares.h"
#include "stats/profile_thinning.h"
#include "unit.h"

#define TICK 1000
#define TIMER (SLEEP_TIMER | KIND_IDLE)
#define STACKS 4

struct handed_out {
	u64 ns[STACKS];
	u64 samples[STACKS];
	u64 waiting_ns;
};

static struct handed_out divide(struct ledger *ledger)
{
	const struct aggregate_entry *entry;
	struct handed_out out = { 0 };

	assert_int_equal(shares_divide(ledger, TICK, true), 0);
	vec_for_each(entry, &ledger->aggregates[VIEW_PROFILE].changed) {
		const u64 *sums = entry_sums(entry, false);

		if (profile_activity(entry->key.dimension) == ACTIVITY_WAITING) {
			out.waiting_ns += sums[PROFILE_NS];
			continue;
		}
		out.ns[profile_stack(entry->key.dimension)] += sums[PROFILE_NS];
		out.samples[profile_stack(entry->key.dimension)] += sums[PROFILE_SAMPLES];
	}
	ledger_clear(ledger);
	return out;
}

static struct held_sample sample_of(u32 pid, u32 activity, u32 stack)
{
	return (struct held_sample){ { 1, pid, pid }, true, 0, activity, stack };
}

static void spend(struct ledger *ledger, u32 pid, u64 run_ns, u64 wait_ns, u64 sleep_ns)
{
	struct process *process =
		process_find_or_add(&ledger->processes, (struct identity){ 1, pid, pid });

	ledger_add_cpu(ledger, process, NULL, 0,
		       &(struct cpu_counters){ .ns[CPU_RUN] = run_ns, .wait_ns = wait_ns });
	ledger_add_sums(ledger, VIEW_SLEEP, (struct aggregate_key){ process }, SLEEP_TIMER,
			(u64[BIN_SUMS]){ [SLEEP_IDLE_NS] = sleep_ns });
}

static void stacks_add_up_to_the_budget(void **state)
{
	for (int round = 0; round < 300; round++) {
		struct ledger ledger = { 0 };
		struct handed_out out;
		u64 whole_ns = 0;

		for (u32 pid = 1; pid < 8; pid++) {
			u64 run_ns = random_below(30 * TICK), sleep_ns = random_below(30 * TICK);

			spend(&ledger, pid, run_ns, 0, sleep_ns);
			whole_ns += run_ns + sleep_ns;
			for (u64 n = random_below(4); n--;) {
				struct held_sample sample =
					sample_of(pid, random_below(2) ? TIMER : ACTIVITY_RUNNING,
						  (u32)random_below(STACKS));

				samples_hold(&ledger, &sample, 0, random_below(20 * TICK), TICK);
			}
		}
		out = divide(&ledger);
		assert_int_equal(out.ns[0] + out.ns[1] + out.ns[2] + out.ns[3], whole_ns);
	}
}

static void brief_processes_stand_for_one_another(void **state)
{
	struct ledger ledger = { 0 };
	struct held_sample sample;
	struct handed_out out;

	for (u32 pid = 1; pid <= 100; pid++) {
		spend(&ledger, pid, TICK / 10, 0, 0);
		sample = sample_of(pid, ACTIVITY_RUNNING, pid > 20 ? 1 : 2);
		if (!(pid % 10))
			samples_add(&ledger, &sample);
	}
	spend(&ledger, 101, 50 * TICK, 0, 0); /* too long to have been missed by chance */
	out = divide(&ledger);
	assert_int_equal(out.ns[1], 8 * TICK);
	assert_int_equal(out.ns[2], 2 * TICK);
	assert_int_equal(out.ns[NO_STACK], 50 * TICK);
	assert_int_equal(out.samples[NO_STACK], 0);
}

static void missed_short_sleeps_do_not_go_to_a_long_one(void **state)
{
	struct held_sample long_one = sample_of(1, TIMER, 1), short_one = sample_of(1, TIMER, 2);
	struct ledger ledger = { 0 };
	struct handed_out out;

	spend(&ledger, 1, 0, 20 * TICK, 1500 * TICK);
	samples_hold(&ledger, &long_one, 0, 3 * TICK + 5, TICK);
	samples_release(&ledger, &long_one, 1020 * TICK + 9, 20 * TICK, TICK);
	for (int i = 0; i < 99; i++)
		samples_add(&ledger, &short_one);
	out = divide(&ledger);
	assert_int_equal(out.samples[1], 1001);
	assert_int_equal(out.ns[1], 1005 * TICK);
	assert_int_equal(out.ns[2], 495 * TICK);
	assert_int_equal(out.waiting_ns, 20 * TICK);
}

static void rows_past_the_limit_keep_their_samples(void **state)
{
	struct held_sample sample = sample_of(1, ACTIVITY_RUNNING, 0);
	struct ledger ledger = { 0 };
	s64 lost = 0;

	while (++sample.stack <= MAX_PROFILE_ROWS + 7)
		lost += samples_add(&ledger, &sample);
	sample.stack = 1;
	assert_int_equal(lost + samples_add(&ledger, &sample), 7);
	assert_int_equal(ledger.aggregates[VIEW_PROFILE].entries.count, MAX_PROFILE_ROWS + 1);
	ledger_clear(&ledger);
}

static void a_full_table_still_finds_what_it_has(void **state)
{
	struct stack_table table = { 0 };
	const char *first = stack_table_name(&table, "main");
	struct stack *stack = calloc(1, sizeof(*stack) + MAX_FRAMES * sizeof(char *));
	char name[LONGEST_FRAME_NAME];

	stack->frames[stack->count++] = first;
	assert_int_equal(stack_table_add(&table, stack), 1);
	for (int i = 0;
	     snprintf(name, sizeof(name), "%01000d", i) && stack_table_name(&table, name);)
		i++;
	assert_in_range(table.bytes, MAX_STACK_BYTES - 2000, MAX_STACK_BYTES);
	assert_ptr_equal(stack_table_name(&table, "main"), first);
	assert_int_equal(stack_table_add(&table, stack), 1);
	stack->count = MAX_FRAMES;
	assert_int_equal(stack_table_add(&table, stack), NO_STACK);
	stack_table_clear(&table);
	free(stack);
}

/* Each interval brings one heavy stack, which stays the same, and many light ones that are new. */
static void a_long_profile_keeps_its_time_and_makes_room(void **state)
{
	struct held_sample sample = sample_of(1, ACTIVITY_RUNNING, 0);
	struct ledger ledger = { 0 };
	const struct aggregate_entry *entry;
	u64 whole_ns = 0, heavy_ns = 0, added = 0;
	char name[LONGEST_FRAME_NAME];

	while (ledger.stacks.generation < 3) {
		for (int i = 0; i < 1000; i++, added++) {
			snprintf(name, sizeof(name), "%0900llu", i ? added : 0);
			sample.stack =
				stack_table_copy(&ledger.stacks, &(struct stack){ .count = 2 },
						 (const char *[]){ name, "leaf" });
			assert_int_not_equal(sample.stack, NO_STACK);
			assert_int_equal(samples_add(&ledger, &sample), 0);
		}
		spend(&ledger, 1, 1000 * TICK, 0, 0);
		assert_int_equal(shares_divide(&ledger, TICK, false), 0);
		assert_int_equal(ledger_rotate(&ledger), 0);
		if (profile_is_crowded(&ledger))
			assert_int_equal(profile_thin(&ledger, &(struct vec){ 0 }), 0);
	}
	vec_for_each(entry, &ledger.aggregates[VIEW_PROFILE].entries) {
		const struct stack *stack =
			stack_table_at(&ledger.stacks, profile_stack(entry->key.dimension));

		whole_ns += entry_sums(entry, true)[PROFILE_NS];
		if (stack && stack->count == 2 && !strtoull(stack->frames[0], NULL, 10))
			heavy_ns += entry_sums(entry, true)[PROFILE_NS];
	}
	assert_int_equal(whole_ns, added * TICK);
	assert_int_equal(heavy_ns, added / 1000 * TICK);
	ledger_clear(&ledger);
}

/* Each address must be at the same place in the same file as a flat model says. */
static void a_mapping_replaces_what_it_overlaps(void **state)
{
	struct mapping *mapping = calloc(1, sizeof(*mapping) + 1);
	u64 inodes[64] = { 0 }, offsets[64];
	struct spaces spaces = { 0 };

	spaces_exec(&spaces, 1);
	for (mapping->inode = 1; mapping->inode < 500; mapping->inode++) {
		mapping->start = random_below(60);
		mapping->end = min_u64(mapping->start + random_below(12), 64);
		mapping->offset = random_below(1000);
		assert_int_equal(spaces_map(&spaces, 1, mapping, 0), 0);
		for (u64 at = mapping->start; at < mapping->end; at++) {
			inodes[at] = mapping->inode;
			offsets[at] = mapping->offset + at - mapping->start;
		}
		spaces_fork(&spaces, 1, 2);
		for (u64 at = 0; at < 64; at++) {
			const struct region *region =
				space_find(spaces_find_or_add(&spaces, 2), at);

			assert_int_equal(region ? region->mapping->inode : 0, inodes[at]);
			if (region && inodes[at])
				assert_int_equal(region->mapping->offset + at - region->start,
						 offsets[at]);
		}
	}
	spaces_exec(&spaces, 2);
	assert_int_equal(spaces_find_or_add(&spaces, 2)->layout->regions.count, 0);
	spaces_clear(&spaces);
	free(mapping);
}

static void a_perf_map_grows_and_is_written_over(void **state)
{
	struct reader reader = { open("/proc", O_RDONLY) };
	struct lineage self = { { getpid() } };
	size_t bytes = 0;
	struct perf_map *map = perf_map_new(&bytes);
	char path[32];
	int fd;

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	unlink(path);
	fd = open(path, O_WRONLY | O_CREAT | O_EXCL, 0600);
	dprintf(fd, "100 20 old one\nnonsense\n%0100000d 1 x\n0x200 0x10 void A.b()\r\n110 8 ne",
		3);
	assert_true(perf_map_refresh(map, &reader, self));
	assert_string_equal(perf_map_find(map, 0x11f), "old one");
	assert_string_equal(perf_map_find(map, 0x200), "void A.b()");
	assert_null(perf_map_find(map, 0x120));
	assert_null(perf_map_find(map, 3));
	dprintf(fd, "w\nffffffffffffffff 9 wraps\n");
	assert_true(perf_map_refresh(map, &reader, self));
	assert_string_equal(perf_map_find(map, 0x110), "new");
	assert_null(perf_map_find(map, 0x100));
	assert_int_equal(ftruncate(fd, 0) + lseek(fd, 0, SEEK_SET), 0);
	dprintf(fd, "300 1 again\n");
	assert_true(perf_map_refresh(map, &reader, self));
	assert_null(perf_map_find(map, 0x200));
	assert_string_equal(perf_map_find(map, 0x300), "again");
	unlink(path);
	assert_false(perf_map_refresh(map, &reader, self));
	assert_string_equal(perf_map_find(map, 0x300), "again");
	reader_stop(&reader);
	perf_map_free(map);
	assert_int_equal(bytes, 0);
}

UNIT_MAIN(cmocka_unit_test(stacks_add_up_to_the_budget),
	  cmocka_unit_test(brief_processes_stand_for_one_another),
	  cmocka_unit_test(missed_short_sleeps_do_not_go_to_a_long_one),
	  cmocka_unit_test(rows_past_the_limit_keep_their_samples),
	  cmocka_unit_test(a_full_table_still_finds_what_it_has),
	  cmocka_unit_test(a_long_profile_keeps_its_time_and_makes_room),
	  cmocka_unit_test(a_mapping_replaces_what_it_overlaps),
	  cmocka_unit_test(a_perf_map_grows_and_is_written_over))

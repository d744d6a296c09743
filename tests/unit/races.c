// SPDX-License-Identifier: MIT
/* Hooks that race with each other for a slot, and with the loader at a boundary. */
#include "tests/unit/races/machine.h"

#include "account/frames.h"
#include "util/duration.h"
#include "views/fields.h"

#define KEY 77
#define PROCESS 0 /* its slot, and so its number as an owner */

/* How many runs ended in the way that a test is about. A test that has none proves nothing. */
static int telling_runs;

static void run(struct race race)
{
	telling_runs = 0;
	explore(&race);
	assert_true(telling_runs > 0);
}

static int keys_taken(enum core_table table)
{
	int taken = 0;

	for (u32 slot = 0; slot < loaded.regions[table].size; slot++)
		taken += core_key(&loaded, table, slot) != KEY_FREE;
	return taken;
}

/* ---- Two programs add one thread ---- */

static int got[MAX_ACTORS], revoked;

/* The steps of thread_add() in bpf/kernel/tasks.bpf.h, which itself needs the kernel's types. */
static void add_thread(bool insists)
{
	int slot = slot_reserve(TABLE_THREADS, KEY, 5, insists);

	if (slot >= 0) {
		shared.threads[slot].tid = KEY;
		if (slot_find(TABLE_THREADS, KEY, 5) >= 0 ||
		    !key_publish(slot_key(TABLE_THREADS, slot), KEY)) {
			revoked += *slot_key(TABLE_THREADS, slot) == KEY_REVOKED;
			shared.threads[slot].tid = 0;
			slot_set(TABLE_THREADS, slot, KEY_FREE);
		}
	}
	slot = slot_find(TABLE_THREADS, KEY, 5);
	got[current_actor()] = slot >= 0 && shared.threads[slot].tid == KEY ? slot : SLOT_MISSING;
}

static void add_thread_in_hook(void)
{
	add_thread(true);
}

static void add_thread_in_iterator(void)
{
	add_thread(false);
}

static void check_one_thread(void)
{
	assert_true(got[0] >= 0);
	assert_true(got[1] == got[0] || got[1] == SLOT_MISSING);
	assert_int_equal(core_key(&loaded, TABLE_THREADS, got[0]), KEY);
	assert_int_equal(keys_taken(TABLE_THREADS), 1);
	telling_runs += revoked;
	revoked = 0;
	machine_stop();
}

static void a_hook_gets_the_one_slot_of_a_thread_that_another_program_is_adding(void **unused)
{
	run((struct race){ machine_start,
			   { add_thread_in_hook, add_thread_in_iterator },
			   check_one_thread,
			   4,
			   SHARED_MEMORY });
}

/* ---- A process's counters, and its end ---- */

static bool add_process(u32 pid)
{
	if (slot_reserve(TABLE_PROCESSES, pid, 0, false) != PROCESS)
		return false;
	shared.processes[PROCESS] =
		(struct core_process){ .window.until = WINDOW_OPEN, .who = { 1, pid, pid } };
	return key_publish(slot_key(TABLE_PROCESSES, PROCESS), pid);
}

static void charge(u64 ns)
{
	buffer_after(cells_at(cell_for(PROCESS, 0)), state.boundary)->ns[CPU_RUN] += ns;
}

static u64 charged_to(u32 pid)
{
	return process_find_or_add(&counted.processes, (struct identity){ 1, pid, pid })
		->total.ns[CPU_RUN];
}

static void start_with_process(void)
{
	machine_start();
	assert_true(add_process(KEY));
}

static void end_process(void)
{
	if (key_revoke(slot_key(TABLE_PROCESSES, PROCESS), KEY))
		slot_hand_over(TABLE_PROCESSES, PROCESS);
}

static void poll_loader(void)
{
	for (int cpu = 0; cpu < MAX_ACTORS; cpu++) {
		if (!shared.submitted[cpu])
			continue;
		shared.submitted[cpu] = false;
		assert_int_equal(reap_slot(&loader, TABLE_PROCESSES, shared.ring[cpu].value), 0);
	}
	assert_int_equal(reap_orphans(&loader), 0);
}

static u64 dimensions[2];

static void add_to_bin(void)
{
	bin_add(bin_sums(bin_for(PROCESS, VIEW_SLEEP, dimensions[current_actor()]), state.boundary),
		0, 1);
}

static u64 sum_of_bins(void)
{
	const struct aggregate_entry *entry;
	u64 sum = 0;

	vec_for_each(entry, &counted.aggregates[VIEW_SLEEP].entries)
		sum += entry_sums(entry, false)[0];
	return sum;
}

static void check_bins(void)
{
	assert_int_equal(keys_taken(TABLE_BINS), dimensions[0] == dimensions[1] ? 1 : 2);
	end_process();
	poll_loader();
	assert_int_equal(sum_of_bins(), 2);
	assert_int_equal(keys_taken(TABLE_BINS), 0);
	telling_runs++;
	machine_stop();
}

static void bins_that_two_hooks_add_at_once_are_all_read_and_freed(void **unused)
{
	for (dimensions[1] = 0; dimensions[1] < 3; dimensions[1]++)
		run((struct race){ start_with_process,
				   { add_to_bin, add_to_bin },
				   check_bins,
				   3,
				   SHARED_MEMORY });
}

static void check_one_end(void)
{
	assert_int_equal(state.uncollected[TABLE_PROCESSES], 1);
	poll_loader();
	assert_int_equal(state.uncollected[TABLE_PROCESSES], 0);
	assert_int_equal(keys_taken(TABLE_PROCESSES), 0);
	telling_runs++;
	machine_stop();
}

static void a_slot_that_two_hooks_end_is_handed_over_once(void **unused)
{
	run((struct race){ start_with_process,
			   { end_process, end_process },
			   check_one_end,
			   4,
			   SHARED_MEMORY });
}

static bool reused;

/* The first process has time that the loader has read, and time that it has not. */
static void start_with_charged_process(void)
{
	start_with_process();
	charge(100);
	make_boundary();
	make_boundary();
	charge(20);
}

static void start_successor(void)
{
	reused = add_process(KEY + 1);
	if (reused)
		charge(3);
}

static void check_successor(void)
{
	poll_loader();
	make_boundary();
	assert_int_equal(charged_to(KEY), 120);
	assert_int_equal(charged_to(KEY + 1), reused ? 3 : 0);
	assert_int_equal(keys_taken(TABLE_PROCESSES), reused);
	assert_int_equal(keys_taken(TABLE_CELLS), reused);
	assert_int_equal(state.uncollected[TABLE_PROCESSES], 0);
	telling_runs += reused;
	machine_stop();
}

static void a_slot_that_is_freed_and_used_again_keeps_two_processes_apart(void **unused)
{
	for (int full = 1; full >= 0; full--) {
		ring_is_full = full;
		run((struct race){ start_with_charged_process,
				   { end_process, poll_loader, start_successor },
				   check_successor,
				   2,
				   SHARED_MEMORY });
	}
}

/* ---- A hook and a boundary ---- */

#define CALL_NS 250
#define TRAP_NS 3511

extern const struct view func_view;

static struct destination calls_to;
static bool makes_records;

static struct figures {
	u64 calls, total_ns, bucketed, linear, overhead_ns;
} intervals[3];
static size_t ended;

static void note_overhead(struct sink *sink, struct record *record)
{
	intervals[ended].overhead_ns += record_number(record, F_overhead_ns);
}

static u64 in_buckets(const struct latency_part *part)
{
	u64 sum = 0;

	for (u32 bucket = 0; part && bucket < PART_BUCKETS; bucket++)
		sum += part->buckets[bucket];
	return sum;
}

static void end_interval(void)
{
	static struct function function = { "cut", "cut", "program" };
	static struct bucket_room room;
	struct config probed = { .plan.functions = { (void *[]){ &function }, 1 } };
	struct view_context context = { &probed, &counted, &(struct sink){ note_overhead }, &room };
	const struct distribution *calls;

	make_boundary();
	calls = ledger_read(&counted, function_subject(0), false);
	intervals[ended] =
		(struct figures){ distribution_calls(calls), distribution_sums(calls).total_ns,
				  in_buckets(calls->parts[octave_of(CALL_NS)]),
				  in_buckets(calls->parts[PART_LINEAR]) };
	if (makes_records)
		func_view.put_records(&context, (struct timeframe){ SCOPE_INTERVAL, NS_PER_S });
	assert_int_equal(ledger_rotate(&counted), 0);
	ended++;
}

static void end_two_intervals(void)
{
	end_interval();
	actor_sleep();
	end_interval();
}

static void start_intervals(void)
{
	machine_start();
	counted.probes.trap_ns[TRAP_STEPPED] = TRAP_NS;
	calls_to.subject = function_subject(0);
	ended = 0;
}

static void time_call(void)
{
	tally_time(NULL, calls_to, (struct sample){ CALL_NS });
}

/* Every interval has the whole call or none of it. Returns the one that has it. */
static size_t interval_of_call(void)
{
	size_t found = 0;
	u64 calls = 0;

	end_interval();
	machine_stop();
	for (size_t i = 0; i < ended; i++) {
		assert_int_equal(intervals[i].total_ns, intervals[i].calls * CALL_NS);
		assert_int_equal(intervals[i].bucketed, intervals[i].calls);
		assert_int_equal(intervals[i].linear, calls_to.scale ? intervals[i].calls : 0);
		calls += intervals[i].calls;
		found += i * intervals[i].calls;
	}
	assert_int_equal(calls, 1);
	return found;
}

static void check_whole_call(void)
{
	telling_runs += interval_of_call() == 1;
}

static void race_call_with_boundaries(u32 scale)
{
	for (int exclusive = 0; exclusive < 2; exclusive++) {
		calls_to = (struct destination){ .scale = scale, .exclusive = exclusive };
		run((struct race){ start_intervals,
				   { time_call, end_two_intervals },
				   check_whole_call,
				   2,
				   SHARED_MEMORY });
	}
}

static void a_boundary_never_cuts_a_sample_in_two(void **unused)
{
	race_call_with_boundaries(0);
}

static void a_calls_two_buckets_land_in_one_interval(void **unused)
{
	race_call_with_boundaries(LINEAR_SCALE);
}

static void time_call_and_its_trap(void)
{
	time_call();
	tally_count(NULL, (struct destination){ function_traps_subject(0, TRAP_STEPPED) }, 1);
}

static void check_overhead(void)
{
	telling_runs += !intervals[interval_of_call()].overhead_ns;
	assert_int_equal(intervals[0].overhead_ns + intervals[1].overhead_ns +
				 intervals[2].overhead_ns,
			 TRAP_NS);
}

static void a_trap_that_lands_in_an_interval_with_no_call_is_in_its_overhead(void **unused)
{
	calls_to = (struct destination){ 0 };
	makes_records = true;
	run((struct race){ start_intervals,
			   { time_call_and_its_trap, end_two_intervals },
			   check_overhead,
			   1,
			   SHARED_MEMORY });
}

UNIT_MAIN(cmocka_unit_test(a_hook_gets_the_one_slot_of_a_thread_that_another_program_is_adding),
	  cmocka_unit_test(bins_that_two_hooks_add_at_once_are_all_read_and_freed),
	  cmocka_unit_test(a_slot_that_two_hooks_end_is_handed_over_once),
	  cmocka_unit_test(a_slot_that_is_freed_and_used_again_keeps_two_processes_apart),
	  cmocka_unit_test(a_boundary_never_cuts_a_sample_in_two),
	  cmocka_unit_test(a_calls_two_buckets_land_in_one_interval),
	  cmocka_unit_test(a_trap_that_lands_in_an_interval_with_no_call_is_in_its_overhead))

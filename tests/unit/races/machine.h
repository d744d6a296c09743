/* SPDX-License-Identifier: MIT */
/*
 * The real code of the hot tables, both the hooks' and the loader's, on a made-up kernel with tiny
 * tables. Each actor of a race is a CPU.
 */
#pragma once

#include <string.h>
#include <unistd.h>

#include "tests/unit/races/explorer.h"
#include "tests/unit/unit.h"

/* The loader's files are included, so that their accesses are explored too. */
#define usleep(us) actor_sleep()
#include "bpf/host/collect.c" /* NOLINT(bugprone-suspicious-include) */
#include "bpf/host/reap.c"    /* NOLINT(bugprone-suspicious-include) */

#define SMALL 2 /* slots in the table of threads, of cells and of bins */
#define PART_SLOTS 8
#define OWNED_END (1 + 3 * SMALL + MAX_ACTORS)

static struct {
	u64 keys[OWNED_END + PART_SLOTS];
	u64 next_owned[OWNED_END];
	struct core_process processes[1];
	struct core_thread threads[SMALL];
	struct core_cell cells[SMALL + MAX_ACTORS];
	struct core_bin bins[SMALL];
	struct core_part parts[PART_SLOTS];
	struct core_cpu cpus[MAX_ACTORS];
	struct core_event ring[MAX_ACTORS]; /* each CPU can send one event */
	bool submitted[MAX_ACTORS];
} shared;

static bool ring_is_full;

/* In place of <bpf/bpf_helpers.h>. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define __BPF_HELPERS__
#define SEC(name)
#define __noinline static inline
#define __uint(name, number) int name
#define __type(name, of)  \
	typeof(of) *name; \
	u32 name##_count
#define bpf_map_lookup_elem(map, index) \
	(*(index) < (map)->value_count ? (map)->value + *(index) : NULL)
#define bpf_get_smp_processor_id current_actor
/* A search has tried every slot after SMALL turns. More would only multiply the runs. */
#define bpf_loop(turns, callback, context, flags) \
	for (u32 turn = 0; turn < SMALL && !callback(turn, context); turn++)
#define bpf_ringbuf_reserve(...) (ring_is_full ? NULL : &shared.ring[current_actor()])
#define bpf_ringbuf_submit(...) (shared.submitted[current_actor()] = true)
#define bpf_ringbuf_output(...) (-ENOSPC)
/* NOLINTEND(bugprone-macro-parentheses) */

#include "bpf/kernel/bins.bpf.h"
#include "bpf/kernel/latency.bpf.h"

#define LINEAR_SCALE 1

const volatile struct core_config config = {
	.regions = { [TABLE_PROCESSES] = { 0, 1 },
		     [TABLE_THREADS] = { 1, SMALL },
		     [TABLE_CELLS] = { 1 + SMALL, SMALL, MAX_ACTORS },
		     [TABLE_BINS] = { OWNED_END - SMALL, SMALL },
		     [TABLE_PARTS] = { OWNED_END, PART_SLOTS } },
	.scales[LINEAR_SCALE] = { 0, 1000, 100 },
};

static struct core loaded;
static struct collector loader;
static struct ledger counted;

#define SHARED_MEMORY .shared = { { &shared, sizeof(shared) }, { &state, sizeof(state) } }
#define MAKE_MAP(name) ((name).value = shared.name, (name).value_count = ARRAY_SIZE(shared.name))

/* The loader's part in a boundary, as in end_interval() of bpf/host/source.c. */
static void make_boundary(void)
{
	u64 boundary;

	assert_int_equal(collect_late_samples(&loader), 0);
	boundary = boundary_next(state.boundary, boundary_time(state.boundary) + 1);
	state.boundary = boundary & ~BOUNDARY_OPEN;
	assert_int_equal(collect_interval(&loader, boundary), 0);
}

static void machine_stop(void)
{
	collector_release(&loader);
	ledger_clear(&counted);
}

/* Empties the tables and the ledger, and starts a run. */
static void machine_start(void)
{
	static const struct config options;
	static const struct results results = { &counted };

	memset(&shared, 0, sizeof(shared));
	memset(&state, 0, sizeof(state));
	MAKE_MAP(keys);
	MAKE_MAP(next_owned);
	MAKE_MAP(cells);
	MAKE_MAP(bins);
	MAKE_MAP(parts);
	MAKE_MAP(cpus);
	loaded = (struct core){ .cpu_count = MAX_ACTORS,
				.state = &state,
				.keys = shared.keys,
				.next_owned = shared.next_owned,
				.processes = shared.processes,
				.threads = shared.threads,
				.cpus = shared.cpus,
				.counters = { [TABLE_CELLS] = shared.cells,
					      [TABLE_BINS] = shared.bins,
					      [TABLE_PARTS] = shared.parts } };
	for (int table = 0; table < TABLES; table++)
		loaded.regions[table] = config.regions[table];
	counted = (struct ledger){ 0 };
	loader = (struct collector){ &loaded, &options, &results };
	assert_int_equal(collector_init(&loader), 0);
	make_boundary();
}

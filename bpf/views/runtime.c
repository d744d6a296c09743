// SPDX-License-Identifier: MIT
/* The loader's part of the runtime view: a JVM's collector, and who holds PostgreSQL's locks. */
#include "bpf/host/runtime_set.h"
#include "runtimes/java_gc.h"
#include "runtimes/postgres.h"
#include "stats/wakers.h"
#include "target/target.h"
#include "util/duration.h"

#define LOOKS_AT_START 2048
#define LOOKS_PER_TICK 8
#define TICK_NS (50 * NS_PER_MS)
#define GC_TICK_NS                                                                    \
	(500 * NS_PER_MS) /* what a JVM does after the last one is lost when it exits \
			   */
#define WAITERS_PER_TICK 16
#define BLOCKS_PER_READING 256

struct runtime_watch {
	struct runtime_set set;
	u64 next_look;
	u64 next_holders; /* 0 while no backend waits */
	u64 next_gc;
	u32 turn;
	bool has_jvm;
};

/* A group's findings are about what it loses to others, so its runtimes do not matter. */
static int prepare(struct core *core, const struct btf *kernel, const struct config *run,
		   struct error *error)
{
	core->object->rodata->config.runtimes =
		!(run->needs & NEEDS_GROUPS) || run->needs & NEEDS_STACKS;
	return 0;
}

static int open_watch(const struct collector *collector, void **self, struct error *error)
{
	struct runtime_watch *watch = calloc(1, sizeof(*watch));
	struct core *core = collector->core;

	*self = watch;
	if (!watch || runtime_set_init(&watch->set, collector))
		return error_no_memory(error);
	core->runtimes = &watch->set;
	for (enum runtime_lock lock = NO_RUNTIME_LOCK + 1; lock < RUNTIME_LOCKS; lock++) {
		int name =
			ledger_number_object(collector->results->ledger, runtime_lock_name(lock));

		if (name < 0)
			return error_no_memory(error);
		core->sleep_stacks[stack_number_of_lock(lock) - 1] =
			(struct core_sleep_stack){ .stands_for = (u16)stack_number_of_lock(lock),
						   .reason = SLEEP_LOCK,
						   .wchan = (u32)name };
	}
	return 0;
}

static int read_gc(struct runtime_watch *watch, struct examined *one)
{
	u64 now[GC_SUMS], gains[GC_SUMS], any = 0;

	runtime_store_begin(&watch->set.store, BLOCKS_PER_READING);
	if (java_read_gc(one->runtime, watch->set.reader.proc, now))
		return -ENOMEM;
	for (int i = 0; i < GC_SUMS; i++) {
		any |= gains[i] = one->has_gc ? sat_sub(now[i], one->gc[i]) : 0;
		one->gc[i] = max_u64(one->gc[i], now[i]);
	}
	one->has_gc = true;
	return any ? runtime_set_count(&watch->set, one, TOPIC_GC, 0, gains, GC_SUMS) : 0;
}

static int read_collectors(struct runtime_watch *watch)
{
	struct examined *one;
	int result = 0;

	watch->next_gc = clock_ns(CLOCK_MONOTONIC) + GC_TICK_NS;
	watch->has_jvm = false;
	memory_forget(&watch->set.store.memory);
	map_for_each(one, &watch->set.by_slot) {
		if (result || !one->runtime || one->runtime->file.kind != RUNTIME_JAVA ||
		    !examined_process(&watch->set, one))
			continue;
		watch->has_jvm = true;
		result = read_gc(watch, one);
	}
	return result;
}

static bool waits_for_holder(const struct core *core, u32 slot)
{
	return core_key(core, TABLE_PROCESSES, slot) != KEY_FREE && !core->processes[slot].exited &&
	       READ_ACQUIRE(core->processes[slot].runtime.wait) == 1 + RUNTIME_LOCK_HEAVYWEIGHT;
}

static int sample_holder(struct runtime_set *set, u32 slot, u64 ns)
{
	struct runtime *backend;

	if (runtime_set_find(set, slot, set->collector->core->processes[slot].runtime.choice, false,
			     &backend))
		return -ENOMEM;
	runtime_store_begin(&set->store, BLOCKS_PER_READING);
	if (!backend || backend->file.kind != RUNTIME_POSTGRES ||
	    postgres_awaited_lock(backend) != RUNTIME_LOCK_HEAVYWEIGHT)
		return 0;
	return runtime_set_count(set, NULL, TOPIC_LOCK_HOLDER,
				 (u32)postgres_lock_holder(backend, set->reader.proc), &ns, 1);
}

/* The flag is cleared first, so that a backend which begins to wait meanwhile sets it again. */
static int sample_holders(struct runtime_watch *watch)
{
	const struct core *core = watch->set.collector->core;
	u32 waiters = 0, stride, seen = watch->turn++;
	int result = 0;

	__atomic_store_n(&core->state->backend_waits, 0, __ATOMIC_SEQ_CST);
	watch->next_holders = 0;
	for (u32 slot = 0; slot < core_process_slots(core); slot++)
		waiters += waits_for_holder(core, slot);
	if (!waiters)
		return 0;
	__atomic_store_n(&core->state->backend_waits, 1, __ATOMIC_RELAXED);
	memory_forget(&watch->set.store.memory);
	stride = (waiters + WAITERS_PER_TICK - 1) / WAITERS_PER_TICK;
	for (u32 slot = 0; !result && slot < core_process_slots(core); slot++)
		if (waits_for_holder(core, slot) && !(seen++ % stride))
			result = sample_holder(&watch->set, slot, stride * TICK_NS);
	return result;
}

/* A target that has no runtime keeps no reader. */
static int start_watch(void *self)
{
	struct runtime_watch *watch = self;
	int result = 0;

	if (watch->set.collector->core->object->rodata->config.runtimes)
		result = runtime_set_examine(&watch->set, true, LOOKS_AT_START);
	if (!watch->set.layouts)
		reader_stop(&watch->set.reader);
	return result ? result : read_collectors(watch);
}

static u64 sooner(u64 due, bool wanted, u64 time)
{
	return wanted && (!due || time < due) ? time : due;
}

static int poll_watch(void *self, u64 *due_in_ns)
{
	struct runtime_watch *watch = self;
	struct core_state *state = watch->set.collector->core->state;
	u64 now = clock_ns(CLOCK_MONOTONIC), serials = watch->set.store.serials, due;
	int result = 0;

	if (now >= watch->next_look &&
	    __atomic_exchange_n(&state->runtime_unknown, 0, __ATOMIC_ACQUIRE)) {
		watch->next_look = now + TICK_NS;
		result = runtime_set_examine(&watch->set, false, LOOKS_PER_TICK);
	}
	if (!result && (serials != watch->set.store.serials || now >= watch->next_gc))
		result = read_collectors(watch);
	if (!result && watch->next_holders && now >= watch->next_holders)
		result = sample_holders(watch);
	if (!watch->next_holders && READ_ACQUIRE(state->backend_waits))
		watch->next_holders = (now / TICK_NS + 1) * TICK_NS;
	due = sooner(watch->next_holders, watch->has_jvm, watch->next_gc);
	due = sooner(due, READ_ACQUIRE(state->runtime_unknown), max_u64(watch->next_look, now));
	*due_in_ns = due ? sat_sub(due, now) + 1 : 0;
	return result;
}

static int settle_watch(void *self, u64 time, bool last)
{
	struct runtime_watch *watch = self;

	return read_collectors(watch) ? -ENOMEM : last ? 0 : runtime_set_prune(&watch->set);
}

static void close_watch(void *self)
{
	runtime_set_release(&((struct runtime_watch *)self)->set);
	free(self);
}

const struct bpf_view runtime_bpf_view = {
	.prepare = prepare,
	.open = open_watch,
	.start = start_watch,
	.poll = poll_watch,
	.settle = settle_watch,
	.close = close_watch,
};

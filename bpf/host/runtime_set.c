// SPDX-License-Identifier: MIT
#include "bpf/host/runtime_set.h"

#include "runtimes/postgres.h"
#include "target/target.h"
#include "util/duration.h"

#define LOOK_REST_NS (50 * NS_PER_MS) /* between two looks that samples ask for */

int runtime_set_init(struct runtime_set *set, const struct collector *collector)
{
	*set = (struct runtime_set){ collector, { collector->config->target->proc } };
	return memory_init(&set->store.memory, &set->reader);
}

static void examined_free(void *item)
{
	if (item)
		runtime_free(((struct examined *)item)->runtime);
	free(item);
}

void runtime_set_release(struct runtime_set *set)
{
	reader_stop(&set->reader);
	map_clear(&set->by_slot, examined_free);
	runtime_store_release(&set->store);
}

static bool is_current(const struct core *core, u32 slot)
{
	const struct core_process *process = &core->processes[slot];

	return core_slot_in_use(core, TABLE_PROCESSES, slot) && process->who.pid &&
	       !process->exited && process->window.until == WINDOW_OPEN;
}

struct core_process *examined_process(const struct runtime_set *set, const struct examined *one)
{
	struct core_process *process = &set->collector->core->processes[one->slot];

	return is_current(set->collector->core, one->slot) &&
			       READ_ACQUIRE(process->runtime.choice.epoch) == one->epoch ?
		       process :
		       NULL;
}

/* Returns 0 if the table is full. */
static u16 index_of(struct runtime_set *set, const struct runtime_layout *layout)
{
	struct runtime_layout *all = set->collector->core->object->bss->runtime_layouts;

	for (u32 index = 1; index <= set->layouts; index++)
		if (!memcmp(&all[index], layout, sizeof(*layout)))
			return (u16)index;
	if (set->layouts == RUNTIME_LAYOUTS - 1)
		return 0;
	all[++set->layouts] = *layout;
	return (u16)set->layouts;
}

/* A hook's own reading of a backend's wait is newer than this one, so it is never replaced. */
static void leave_hint(struct runtime_set *set, const struct examined *one)
{
	struct runtime_hint *hint = &set->collector->core->processes[one->slot].runtime;
	union runtime_choice none = { .epoch = one->epoch }, found = none;
	const struct runtime *runtime = one->runtime;

	found.layout = index_of(set, &runtime->layout);
	if (READ_ACQUIRE(hint->choice.word) != none.word)
		return;
	hint->address = runtime->address;
	if (__sync_bool_compare_and_swap(&hint->choice.word, none.word, found.word) &&
	    runtime->file.kind == RUNTIME_POSTGRES)
		__sync_bool_compare_and_swap(&hint->wait, 0, 1 + postgres_awaited_lock(runtime));
}

static struct examined *known_of(const struct runtime_set *set, u32 slot, u16 epoch)
{
	struct examined *one = map_get(&set->by_slot, slot, 0);

	return one && one->epoch == epoch ? one : NULL;
}

static int look_at(struct runtime_set *set, u32 slot, u16 epoch)
{
	const struct core_process *process = &set->collector->core->processes[slot];
	struct examined *one;

	examined_free(map_remove(&set->by_slot, slot, 0));
	one = map_find_or_add(&set->by_slot, slot, 0, NULL, sizeof(*one));
	if (!one)
		return -ENOMEM;
	*one = (struct examined){ slot, process->who, epoch,
				  (u32)max_u64((u64)process->runtime.sleeps * LOOK_FACTOR,
					       FIRST_LOOK_SLEEPS),
				  clock_ns(CLOCK_MONOTONIC) };
	if (runtime_discover(&set->store, (int)one->who.pid, &one->runtime))
		return -ENOMEM;
	if (one->runtime)
		leave_hint(set, one);
	return 0;
}

int runtime_set_examine(struct runtime_set *set, bool all, u32 most)
{
	const struct core *core = set->collector->core;
	int result = 0;

	for (u32 slot = 0; !result && most && slot < core_process_slots(core); slot++) {
		const struct examined *one;
		struct runtime_hint hint;

		if (!is_current(core, slot))
			continue;
		hint = core->processes[slot].runtime;
		one = known_of(set, slot, hint.choice.epoch);
		if (hint.choice.layout || (one && one->runtime) ||
		    hint.sleeps < (one ? one->next_look_sleeps :
				   all ? 0 :
					 FIRST_LOOK_SLEEPS))
			continue;
		result = look_at(set, slot, hint.choice.epoch);
		most--;
	}
	/* A member that has slept often no longer asks for a look. */
	if (!most)
		__atomic_store_n(&core->state->runtime_unknown, 1, __ATOMIC_RELEASE);
	return result;
}

int runtime_set_find(struct runtime_set *set, u32 slot, union runtime_choice choice, bool suspects,
		     struct runtime **runtime)
{
	const struct examined *one = known_of(set, slot, choice.epoch);
	int result = 0;

	if ((suspects || choice.layout) &&
	    (!one ||
	     (!one->runtime && clock_ns(CLOCK_MONOTONIC) > one->looked_at + LOOK_REST_NS)) &&
	    examined_process(set, &(struct examined){ slot, .epoch = choice.epoch })) {
		set->looks++;
		result = look_at(set, slot, choice.epoch);
		one = known_of(set, slot, choice.epoch);
	}
	*runtime = one ? one->runtime : NULL;
	return result;
}

int runtime_set_prune(struct runtime_set *set)
{
	struct vec ended = { 0 };
	struct examined *one;
	int result = 0;

	map_for_each(one, &set->by_slot) {
		if (!result && !examined_process(set, one))
			result = vec_push(&ended, one);
	}
	vec_for_each(one, &ended)
		map_remove(&set->by_slot, one->slot, 0);
	vec_clear(&ended, examined_free);
	return result;
}

int runtime_set_count(const struct runtime_set *set, const struct examined *one, u32 topic,
		      u32 number, const u64 *sums, u32 width)
{
	struct ledger *ledger = set->collector->results->ledger;
	struct aggregate *rows = &ledger->aggregates[VIEW_RUNTIME];
	struct aggregate_key key = { .dimension = runtime_dimension(topic, number) };

	key.process = one ? process_find_or_add(&ledger->processes, one->who) : NULL;
	if (one && !key.process)
		return -ENOMEM;
	if (rows->entries.count >= MAX_RUNTIME_ROWS && !aggregate_find(rows, key))
		key.dimension = runtime_dimension(topic, 0);
	return aggregate_add(rows, key, sums, width);
}

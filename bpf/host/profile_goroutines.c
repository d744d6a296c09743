// SPDX-License-Identifier: MIT
#include "bpf/host/profile_goroutines.h"

#include "runtimes/go.h"
#include "util/duration.h"

#define PERIOD_NS                                                                      \
	(100 * NS_PER_MS) /* the mean, which varies so that no work keeps step with it \
			   */
#define BLOCKS_PER_PROCESS (8 * GOROUTINES_AT_ONCE)

struct sampling {
	struct runtime_set *set;
	const struct examined *process;
	struct unwinder *unwinder;
	struct sample_time time;
	u64 ns; /* that the sample stands for */
};

/* The runtime's own goroutines have no caller. */
static int take(void *context, const struct goroutine *goroutine, u64 weight)
{
	const struct sampling *sampling = context;
	struct ledger *ledger = sampling->set->collector->results->ledger;
	struct frames *frames = sampling->unwinder->frames;
	enum goroutine_wait wait;
	struct stack *stack;
	bool has_own = false;

	if (unwinder_name_calls(sampling->unwinder, sampling->process->runtime, sampling->time,
				goroutine->calls, goroutine->count))
		return -ENOMEM;
	wait = go_wait_in(frames);
	for (u32 i = 0; i < frames->count; i++)
		has_own |= frames->of[i].rank == RANK_OWN;
	if (!wait || !has_own)
		return 0;
	stack = unwinder_stack(sampling->unwinder);
	return runtime_set_count(sampling->set, sampling->process, TOPIC_GOROUTINES + wait,
				 stack_table_copy(&ledger->goroutine_stacks, stack, stack->frames),
				 (u64[]){ 1, weight * sampling->ns }, 2);
}

int goroutines_poll(struct goroutine_sampler *sampler, struct runtime_set *set,
		    struct unwinder *unwinder, u64 now)
{
	struct sampling sampling = { set,
				     NULL,
				     unwinder,
				     { now, now },
				     sampler->latest ? min_u64(now - sampler->latest, NS_PER_S) :
						       0 };
	const struct examined *one;
	int result = 0;

	if (now < sampler->due)
		return 0;
	sampler->random = sampler->random * 6364136223846793005ULL + 1442695040888963407ULL;
	sampler->latest = now;
	sampler->due = now + PERIOD_NS / 2 + (sampler->random >> 24) % PERIOD_NS;
	map_for_each(one, &set->by_slot) {
		struct runtime *runtime = one->runtime;

		if (result || !sampling.ns || !runtime || runtime->file.kind != RUNTIME_GO ||
		    !examined_process(set, one))
			continue;
		sampling.process = one;
		memory_forget(&set->store.memory);
		runtime_store_begin(&set->store, BLOCKS_PER_PROCESS);
		result = go_sample(runtime, sampler->random >> 32, take, &sampling);
	}
	return result;
}

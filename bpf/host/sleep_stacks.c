// SPDX-License-Identifier: MIT
#include "bpf/host/sleep_stacks.h"

#include "stats/kernel_waits.h"
#include "stats/wakers.h"

/* Stacks with one verdict share their bins, so that a process needs few of those. */
static u16 first_alike(const struct core *core, u32 slot)
{
	const struct core_sleep_stack *own = &core->sleep_stacks[slot];

	for (u32 at = 0; at < SLEEP_STACK_SLOTS; at++) {
		const struct core_sleep_stack *other = &core->sleep_stacks[at];

		if (core_key(core, TABLE_SLEEP_STACKS, at) != KEY_FREE && other->stands_for &&
		    other->wchan == own->wchan && other->reason == own->reason &&
		    other->uninterruptible == own->uninterruptible)
			return other->stands_for;
	}
	return (u16)(slot + 1);
}

static int judge(const struct core *core, struct ledger *ledger, u32 slot)
{
	struct stack_naming *naming = &core->object->bss->stack_naming;
	struct core_sleep_stack *stack = &core->sleep_stacks[slot];
	size_t depth = min_u64(READ_ACQUIRE(stack->depth), SLEEP_FRAMES);
	const char *names[SLEEP_FRAMES], *wchan;
	int result;

	if (!depth || stack->stands_for)
		return 0;
	naming->slot = slot;
	result = core_run(core->object->progs.name_sleep_stack, -1);
	if (result)
		return result;
	for (size_t i = 0; i < depth; i++) {
		/* What follows is a module's name, or a compiler's mark such as ".isra.0". */
		naming->names[i][strcspn(naming->names[i], " .")] = '\0';
		names[i] = naming->names[i];
	}
	wchan = function_that_explains(names, depth);
	result = wchan ? ledger_number_object(ledger, wchan) : 0;
	if (result < 0)
		return result;
	stack->wchan = (u32)result;
	stack->reason = kernel_wait_reason(kernel_wait_in(wchan));
	__atomic_store_n(&stack->stands_for, first_alike(core, slot), __ATOMIC_RELEASE);
	return 0;
}

int sleep_stacks_judge_new(const struct core *core, struct ledger *ledger)
{
	int result = 0;

	if (!__atomic_exchange_n(&core->state->stack_added, 0, __ATOMIC_ACQUIRE))
		return 0;
	for (u32 slot = 0; !result && slot < SLEEP_STACK_SLOTS; slot++)
		if (core_key(core, TABLE_SLEEP_STACKS, slot) != KEY_FREE)
			result = judge(core, ledger, slot);
	return result;
}

void sleep_stacks_describe(const struct core *core, const struct ledger *ledger, u32 number,
			   struct event *event)
{
	if (!number)
		return;
	event->wchan = ledger_object(ledger, core->sleep_stacks[number - 1].wchan);
	event->uninterruptible = core->sleep_stacks[number - 1].uninterruptible;
}

/* A sleep that began before its stack was judged has the kind that its registers suggested. */
int sleep_stacks_add_bin(const struct core *core, struct ledger *ledger, struct aggregate_key key,
			 const u64 sums[BIN_SUMS])
{
	u32 number = (u32)(key.dimension >> KIND_BITS), kind = kind_in(key.dimension);
	const struct core_sleep_stack *stack = number ? &core->sleep_stacks[number - 1] : NULL;
	const u64 blocked[BIN_SUMS] = {
		[SLEEP_BLOCKED_NS] = sleep_sums_ns(sums), [SLEEP_COUNT] = sums[SLEEP_COUNT]
	};
	int result = stack ? judge(core, ledger, number - 1) : 0;

	if (result)
		return result;
	if (!stack || (!stack->reason && (sums[SLEEP_IDLE_NS] || sums[SLEEP_PEER_NS])))
		return ledger_add_sums(ledger, VIEW_SLEEP, key, kind, sums);
	return ledger_add_sums(ledger, VIEW_SLEEP, key,
			       kind_with_reason(kind, stack->reason) |
				       (stack->uninterruptible ? SLEEP_UNINTERRUPTIBLE : 0) |
				       (u64)stack->wchan << SLEEP_WCHAN_SHIFT,
			       blocked);
}

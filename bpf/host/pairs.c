// SPDX-License-Identifier: MIT
#include "bpf/host/pairs.h"

static int add_pair(struct ledger *ledger, const struct pair_key *key,
		    const struct pair_value *value)
{
	struct process *member = ledger_process(ledger, key->member);

	if (!key->count)
		return ledger_blame(ledger, member, &(struct holder){ key->other, value->comm },
				    value->sum);
	return ledger_add_hits(ledger,
			       (struct hits){ member,
					      { key->other.pid, value->comm, key->other.tgid },
					      (u32)key->count - 1,
					      value->sum,
					      value->sum });
}

int pairs_collect(const struct core *core, struct ledger *ledger)
{
	const struct pair_batch *batch = core->pair_batch;

	do {
		int result = core_run(core->object->progs.take_pairs, -1);

		if (result)
			return result;
		for (u64 i = 0; ledger && i < batch->count; i++)
			if (add_pair(ledger, &batch->keys[i], &batch->values[i]))
				return -ENOMEM;
	} while (batch->count == PAIR_BATCH);
	return 0;
}

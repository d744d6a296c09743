// SPDX-License-Identifier: MIT
#include "bpf/pairs.h"

#include <bpf/bpf.h>

#define BATCH 512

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

int pairs_collect(const struct core *core, int bank, struct ledger *ledger)
{
	int map = bpf_map__fd(bank ? core->object->maps.pairs_1 : core->object->maps.pairs_0);
	struct pair_value values[BATCH];
	struct pair_key keys[BATCH];
	u32 place = 0;
	int result = 0;

	while (!result) {
		u32 count = BATCH;

		result = bpf_map_lookup_and_delete_batch(map, &place, &place, keys, values, &count,
							 NULL);
		if (result && result != -ENOENT) /* which comes with the last batch */
			return result;
		for (u32 i = 0; ledger && i < count; i++)
			if (add_pair(ledger, &keys[i], &values[i]))
				return -ENOMEM;
	}
	return 0;
}

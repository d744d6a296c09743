// SPDX-License-Identifier: MIT
#include "bpf/blame.h"

#include <bpf/bpf.h>

#define BATCH 512

int blame_start(const struct core *core)
{
	for (u32 cpu = 0; cpu < core->cpu_count; cpu++) {
		int result = core_run(core->object->progs.open_history, (int)cpu);

		if (result && result != -ENXIO) /* offline */
			return result;
	}
	return 0;
}

int blame_collect(const struct core *core, int bank, struct ledger *ledger)
{
	int map = bpf_map__fd(bank ? core->object->maps.blames_1 : core->object->maps.blames_0);
	struct blame_value values[BATCH];
	struct blame_key keys[BATCH];
	u32 place = 0;
	int result = 0;

	while (!result) {
		u32 count = BATCH;

		result = bpf_map_lookup_and_delete_batch(map, &place, &place, keys, values, &count,
							 NULL);
		if (result && result != -ENOENT) /* which comes with the last batch */
			return result;
		for (u32 i = 0; ledger && i < count; i++) {
			struct holder holder = { keys[i].holder, values[i].comm };

			if (ledger_blame(ledger, ledger_process(ledger, keys[i].waiter), &holder,
					 values[i].ns))
				return -ENOMEM;
		}
	}
	return 0;
}

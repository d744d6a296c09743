// SPDX-License-Identifier: MIT
#include "stats/wakers.h"

#define OTHER_NUMBER 1 /* of OTHER_OBJECTS; the names in the ledger's list follow it */

int ledger_number_object(struct ledger *ledger, const char *name)
{
	u64 key = map_key_of(0, name);
	uintptr_t number = (uintptr_t)map_get(&ledger->object_numbers, key, 0);

	if (number)
		return (int)number;
	if (ledger->objects.count == MAX_WAKEUP_ENTRIES || !strcmp(name, OTHER_OBJECTS))
		return OTHER_NUMBER;
	if (vec_adopt(&ledger->objects, strdup(name)))
		return -ENOMEM;
	number = OTHER_NUMBER + ledger->objects.count;
	return map_put(&ledger->object_numbers, key, 0, (void *)number) ? -ENOMEM : (int)number;
}

const char *ledger_object(const struct ledger *ledger, u32 number)
{
	if (number > OTHER_NUMBER)
		return ledger->objects.items[number - OTHER_NUMBER - 1];
	return number ? OTHER_OBJECTS : NULL;
}

int ledger_add_wakeups(struct ledger *ledger, struct aggregate_key key, u32 object, u64 ns,
		       u64 count)
{
	struct aggregate *wakeups = &ledger->aggregates[VIEW_WAKERS];
	u64 sums[BIN_SUMS] = { [SLEEP_COUNT] = count };

	sums[sleep_sum_of((u32)key.dimension)] = ns;
	key.dimension = (key.dimension & ~KIND_FLAGS) | (u64)object << WAKE_OBJECT_SHIFT;
	if (wakeups->entries.count >= MAX_WAKEUP_ENTRIES && !aggregate_find(wakeups, key))
		key.dimension = wake_part(key.dimension, 0, WAKE_TID_SHIFT) |
				(u64)(object ? OTHER_NUMBER : 0) << WAKE_OBJECT_SHIFT;
	return aggregate_add(wakeups, key, sums, BIN_SUMS);
}

// SPDX-License-Identifier: MIT
#include "diagnosis/clues.h"

enum {
	SET,
	NAME,
	NS,
	COUNT,
	LEAST_NS
};

static const struct field clue_fields[] = {
	[SET] = KEY_FIELD(F_set),
	[NAME] = NAME_FIELD(F_name),
	[NS] = { F_ns, FIELD_NUMBER, ROLE_COUNTER }, /* signed, so that time can be taken off */
	[COUNT] = SUM_FIELD(F_count),
	[LEAST_NS] = { F_least_ns, FIELD_NUMBER, ROLE_MIN },
};

static const struct record_type clue_type = RECORD_TYPE(T_clue, clue_fields);

static u64 set_of(enum budget_item item, enum clue_kind kind)
{
	return (u64)kind * ITEMS + item;
}

int clues_add(struct aggregator *all, enum budget_item item, enum clue_kind kind, const char *name,
	      u64 ns, u64 count)
{
	struct record clue = { &clue_type, .values = { [SET] = value_number(set_of(item, kind)),
						       [NAME] = value_text(name),
						       [NS] = value_number(ns),
						       [COUNT] = value_number(count),
						       [LEAST_NS] = value_number(ns) } };

	return ns ? aggregator_add(all, &clue) : 0;
}

struct clues clues_of(const struct aggregator *all, enum budget_item item, enum clue_kind kind)
{
	struct clues clues = { 0 };
	struct record clue;

	for (size_t cursor = 0; aggregator_next(all, &clue_type, &cursor, &clue);) {
		const struct value *values = clue.values;
		u64 ns = (s64)values[NS].number > 0 ? values[NS].number : 0;

		if (values[SET].number != set_of(item, kind))
			continue;
		clues.ns += ns;
		clues.count += values[COUNT].number;
		if (!values[NAME].text || ns <= clues.name_ns)
			continue;
		clues.name = values[NAME].text;
		clues.name_ns = ns;
		clues.name_count = values[COUNT].number;
		clues.name_least_ns = values[LEAST_NS].number;
	}
	return clues;
}

// SPDX-License-Identifier: MIT
#include "diagnosis/limit_rules.h"

#define REFAULT_PARTS 50

static u64 weight_of(const struct record *limit)
{
	return record_number(limit, record_has(limit, F_held_ns) ? F_held_ns : F_hits);
}

bool heaviest_limit(const struct evidence *evidence, const char *resource, struct record *limit)
{
	struct record each;
	bool found = false;

	for (size_t cursor = 0;
	     evidence->limit_type &&
	     aggregator_next(&evidence->limits, evidence->limit_type, &cursor, &each);) {
		if (strcmp(record_text(&each, F_resource), resource) != 0 ||
		    (found && weight_of(&each) <= weight_of(limit)))
			continue;
		*limit = each;
		found = true;
	}
	return found;
}

/* A cgroup that reads a large file once is always at its limit, and would be no faster without. */
bool limit_causes_refaults(const struct record *limit)
{
	return !record_has(limit, F_refaults) ||
	       record_number(limit, F_refaults) > record_number(limit, F_reclaimed) / REFAULT_PARTS;
}

static u64 held_by_memory(const struct evidence *evidence, enum budget_item item)
{
	struct record limit;

	if (!heaviest_limit(evidence, "memory", &limit))
		return 0;
	if (item == ITEM_MEMORY || item == ITEM_RECLAIM)
		return evidence->budget.ns[item];
	if (!limit_causes_refaults(&limit))
		return 0;
	return item == ITEM_FAULT ? evidence->budget.ns[item] :
	       item == ITEM_DISK  ? evidence->read_ns :
				    0;
}

static u64 held_by_io(const struct evidence *evidence, enum budget_item item)
{
	struct record limit;
	bool of_reads;

	if (!heaviest_limit(evidence, "io", &limit))
		return 0;
	of_reads = strstr(record_text(&limit, F_unit), "read");
	if (item == ITEM_DISK)
		return sat_sub(evidence->budget.ns[item],
			       of_reads ? evidence->write_ns : evidence->read_ns);
	return item == ITEM_FAULT && of_reads ? evidence->budget.ns[item] : 0;
}

u64 limited_ns(const struct evidence *evidence, enum budget_item item)
{
	return max_u64(held_by_memory(evidence, item), held_by_io(evidence, item));
}

static struct finding weigh(const struct evidence *evidence,
			    u64 (*held)(const struct evidence *evidence, enum budget_item item))
{
	struct finding finding = { 0 };

	for (enum budget_item item = 0; item < ITEMS; item++) {
		u64 ns = held(evidence, item);

		finding.ns += ns;
		finding.items |= ns ? ITEM_BIT(item) : 0;
	}
	return finding;
}

struct finding find_memory_limit(const struct evidence *evidence)
{
	struct finding finding = weigh(evidence, held_by_memory);

	finding.options = TRY_PROFILE;
	return finding;
}

struct finding find_io_limit(const struct evidence *evidence)
{
	struct finding finding = weigh(evidence, held_by_io);

	finding.options = TRY_WAKERS | TRY_PROFILE;
	return finding;
}

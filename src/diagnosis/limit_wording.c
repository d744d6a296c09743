// SPDX-License-Identifier: MIT
#include "diagnosis/limit_wording.h"

#include "diagnosis/limit_rules.h"
#include "util/text.h"

#define CGROUP_LENGTH 200

static void say_cgroup(const struct draft *draft, const char *before, const struct record *limit)
{
	char name[CGROUP_LENGTH];

	say(draft, "%s cgroup %s", before,
	    text_format(name, sizeof(name), "%s", record_text(limit, F_cgroup)));
}

static void say_bytes(const struct draft *draft, u64 bytes)
{
	static const char *const units[] = { "bytes", "KiB", "MiB", "GiB", "TiB" };
	double amount = (double)bytes;
	size_t unit = 0;

	for (; amount >= 1024 && unit + 1 < ARRAY_SIZE(units); unit++)
		amount /= 1024;
	say(draft, "%.4g %s", amount, units[unit]);
}

static void say_setting(const struct draft *draft, const struct record *limit)
{
	say(draft, " (%s is %s)", record_text(limit, F_setting), record_text(limit, F_value));
}

static void say_hits(const struct draft *draft, const struct record *limit)
{
	u64 hits = record_number(limit, F_hits);

	say(draft, ", and hit that %llu time%s", hits, plural(hits, "s"));
}

static void say_io_allowance(const struct draft *draft, const struct record *limit)
{
	const char *unit = record_text(limit, F_unit);

	say(draft, " may %s ", strstr(unit, "read") ? "read" : "write");
	if (text_starts(unit, "bytes"))
		say_bytes(draft, record_number(limit, F_amount));
	else
		say(draft, "%llu times", record_number(limit, F_amount));
	say(draft, " a second");
	say_setting(draft, limit);
	say(draft, ", and its %llu requests take %s at that rate.", record_number(limit, F_hits),
	    LENGTH(record_number(limit, F_held_ns)));
}

void say_limit(const struct draft *draft, const struct record *limit)
{
	const char *resource = record_text(limit, F_resource);
	u64 amount = record_number(limit, F_amount);

	say_cgroup(draft, " The", limit);
	if (!strcmp(resource, "io")) {
		say_io_allowance(draft, limit);
		return;
	}
	say(draft, " may use ");
	if (!strcmp(resource, "cpu"))
		say(draft, "%g CPU%s", (double)amount / 1000, amount == 1000 ? "" : "s");
	else
		say_bytes(draft, amount);
	say_setting(draft, limit);
	say_hits(draft, limit);
	say(draft, ".");
}

void say_quota(const struct draft *draft)
{
	struct record limit;

	if (heaviest_limit(draft->evidence, "cpu", &limit))
		say_limit(draft, &limit);
}

void say_throttled(const struct draft *draft)
{
	say(draft, "A cgroup's CPU quota throttled ");
	say_threads(draft, false);
	say(draft, " for %s", draft->weight);
	say_share(draft);
	say_quota(draft);
	say_code(draft, ITEM_USER, "the user time");
}

void say_confinement(const struct draft *draft)
{
	struct record limit;

	if (!heaviest_limit(draft->evidence, "cpus", &limit))
		return;
	if (record_has(&limit, F_cgroup))
		say_cgroup(draft, " The cpuset of the", &limit);
	else
		say(draft, " Their affinity");
	say(draft, " allows only CPU%s %s, while another CPU was idle for %.0f%% of the run.",
	    plural(record_number(&limit, F_amount), "s"), record_text(&limit, F_value),
	    percent_of(record_number(&limit, F_idle_ns), draft->evidence->timeframe_ns));
}

static enum budget_item heaviest_item(const struct draft *draft)
{
	enum budget_item most = 0;

	for (enum budget_item item = 0; item < ITEMS; item++)
		if (draft->finding->items & ITEM_BIT(item) &&
		    limited_ns(draft->evidence, item) > limited_ns(draft->evidence, most))
			most = item;
	return most;
}

void say_memory_limit(const struct draft *draft)
{
	enum budget_item item = heaviest_item(draft);
	struct record limit;

	heaviest_limit(draft->evidence, "memory", &limit);
	say(draft, "A memory limit held ");
	say_threads(draft, false);
	say(draft, " up for %s, mostly %s", draft->weight,
	    item == ITEM_RECLAIM ? "reclaiming memory" :
	    item == ITEM_MEMORY	 ? "asleep for memory" :
	    item == ITEM_FAULT	 ? "in page faults" :
				   "reading files");
	say_share(draft);
	say_limit(draft, &limit);
	if (record_number(&limit, F_refaults) && limit_causes_refaults(&limit))
		say(draft, " It had to read %llu evicted pages again.",
		    record_number(&limit, F_refaults));
	say_sleep_details(draft, item);
}

void say_io_limit(const struct draft *draft)
{
	struct record limit;

	heaviest_limit(draft->evidence, "io", &limit);
	say(draft, "An I/O limit kept ");
	say_threads(draft, false);
	say(draft, " asleep for %s", draft->weight);
	say_share(draft);
	say_limit(draft, &limit);
	say_sleep_details(draft, heaviest_item(draft));
}

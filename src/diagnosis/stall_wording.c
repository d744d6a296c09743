// SPDX-License-Identifier: MIT
#include "diagnosis/stall_wording.h"

#include "diagnosis/limit_wording.h"
#include "records/labels.h"
#include "records/stall.h"

static void say_longest(const struct draft *draft, const struct record *stall)
{
	char label[LABEL_SIZE], details[STALL_DETAILS_SIZE];
	const char *kind = record_text(stall, F_kind);

	say(draft, "%s stalled for %s, ",
	    record_has(stall, F_comm) ? process_label(label, stall) : "The target",
	    LENGTH(record_number(stall, F_total_ns)));
	/* A stall needs a history, so only an excerpt can have one from its very start. */
	if (record_number(stall, F_start_ns))
		say(draft, "%s into the run. ", LENGTH(record_number(stall, F_start_ns)));
	else
		say(draft, "which had begun by the start of this excerpt. ");
	if (!strcmp(kind, "thread"))
		say(draft,
		    "Its thread %s, which usually comes back for work every %s, spent %.0f%% of that",
		    record_text(stall, F_thread_comm), LENGTH(record_number(stall, F_usual_ns)),
		    stall_largest_part(stall).percent);
	else if (!strcmp(kind, "requests"))
		say(draft,
		    "It answered no request at %s, and the first that it then did had spent %.0f%% of its time",
		    record_text(stall, F_address), stall_largest_part(stall).percent);
	else
		say(draft,
		    "It was held up far more than usual then, and %.0f%% of the extra time was spent",
		    stall_largest_part(stall).percent);
	say(draft, " %s.", stall_details(details, stall));
}

/* An excerpt is made of whole intervals. */
static void say_bounds(const struct draft *draft, const struct record *stall)
{
	u64 interval_ns = draft->evidence->interval_ns, start_ns = record_number(stall, F_start_ns);
	u64 first, last;
	char from[DURATION_SIZE], to[DURATION_SIZE];

	if (!interval_ns)
		return;
	first = start_ns / interval_ns;
	last = (start_ns + record_number(stall, F_total_ns)) / interval_ns;
	say(draft, " In a saved run, %s lies within --from %s --to %s.",
	    draft->evidence->stalls.count == 1 ? "it" : "the longest",
	    first ? duration_exact(from, first * interval_ns) : "0s",
	    duration_exact(to, (last + 1) * interval_ns));
}

void say_stall(const struct draft *draft)
{
	const struct stalls *stalls = &draft->evidence->stalls;

	say_longest(draft, &stalls->longest);
	if (stall_largest_part(&stalls->longest).part == CALL_PART_THROTTLED)
		say_quota(draft);
	if (stalls->count == 1)
		say(draft, " That happened once in %s.", LENGTH(draft->evidence->timeframe_ns));
	else
		say(draft, " There were %llu stalls, %s in all, %s %s%s.", stalls->count,
		    draft->weight, stalls->count == 2 ? "which began" : "about one every",
		    LENGTH(stalls_period_ns(stalls)), stalls->count == 2 ? " apart" : "");
	say_bounds(draft, &stalls->longest);
}

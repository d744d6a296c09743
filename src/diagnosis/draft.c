// SPDX-License-Identifier: MIT
#include "diagnosis/draft.h"

#include <stdarg.h>
#include <stdio.h>

#include "diagnosis/rules.h"
#include "records/labels.h"

void say(const struct draft *draft, const char *format, ...)
{
	size_t used = strlen(draft->text);
	va_list args;

	va_start(args, format);
	vsnprintf(draft->text + used, FINDING_SIZE - used, format, args);
	va_end(args);
}

void say_threads(const struct draft *draft, bool begins_sentence)
{
	const struct owner *owner = &draft->owner;

	if (owner->pid)
		say(draft, "%s[%llu]'s threads", owner->comm, owner->pid);
	else if (owner->comm)
		say(draft, "%s's threads", owner->comm);
	else
		say(draft, begins_sentence ? "Threads" : "threads");
}

/* Whether the threads that say_threads() names had nearly all of the target's busy time. */
static bool is_about_all(const struct draft *draft)
{
	const struct map *members = &draft->evidence->members;
	const struct member *member;
	u64 all_ns = 0, own_ns = 0;

	map_for_each(member, members) {
		bool is_named = draft->owner.pid ? member->pid == draft->owner.pid :
						   !draft->owner.comm ||
							   !strcmp(member->comm, draft->owner.comm);

		all_ns += budget_busy_ns(&member->budget);
		own_ns += is_named ? budget_busy_ns(&member->budget) : 0;
	}
	return own_ns >= all_ns - all_ns / 100;
}

void say_share(const struct draft *draft)
{
	const struct budget *budget = &draft->evidence->budget;
	u64 busy_ns = evidence_busy_ns(draft->evidence);

	say(draft, ": %.0f%% of the time that %s were %s%s.",
	    percent_of(min_u64(draft->finding->ns, busy_ns), busy_ns),
	    is_about_all(draft) ? "they" : "the target's threads",
	    budget->ns[ITEM_ASLEEP] ? "not asleep" : "not idle",
	    budget->ns[ITEM_PEER] > busy_ns / 100 ? " or waiting for a peer" : "");
	if (!draft->owner.comm && draft->owner.leader)
		say(draft, " %s had %.0f%% of it.", draft->owner.leader,
		    draft->owner.leader_percent);
}

void say_code(const struct draft *draft, enum budget_item item, const char *what)
{
	struct suspect code = find_suspect(draft->evidence, draft->finding, item, CLUE_CODE);
	char name[FUNCTION_LENGTH + 1];

	if (code.name)
		say(draft, " %.0f%% of %s was %s the function %s.", code.percent, what,
		    item == ITEM_USER ? "in" : "under",
		    shorten_function(name, FUNCTION_LENGTH, code.name));
}

void say_sleep_details(const struct draft *draft, enum budget_item item)
{
	struct suspect object = find_suspect(draft->evidence, draft->finding, item, CLUE_OBJECT);
	struct suspect waker = find_suspect(draft->evidence, draft->finding, item, CLUE_PEER);

	if (object.name)
		say(draft, " %.0f%% of that was on %s.", object.percent, object.name);
	if (waker.name && item != ITEM_DISK)
		say(draft, " %s ended %.0f%% of it.", waker.name, waker.percent);
	say_code(draft, item, "the sleep");
}

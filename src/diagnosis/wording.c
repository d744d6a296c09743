// SPDX-License-Identifier: MIT
#include "diagnosis/wording.h"

#include "diagnosis/request_wording.h"
#include "diagnosis/rules.h"
#include "records/labels.h"

static struct suspect suspect(const struct draft *draft, enum budget_item item, enum clue_kind kind)
{
	return find_suspect(draft->evidence, draft->finding, item, kind);
}

/* Ends a sentence with the finding's share. */
static void say_share(const struct draft *draft)
{
	u64 busy_ns = evidence_busy_ns(draft->evidence);

	say(draft, ": %.0f%% of the time that they were %s%s.",
	    percent_of(min_u64(draft->finding->ns, busy_ns), busy_ns),
	    draft->evidence->budget.ns[ITEM_ASLEEP] ? "not asleep" : "not idle",
	    draft->evidence->budget.ns[ITEM_PEER] > busy_ns / 100 ? " or waiting for a peer" : "");
}

/* Names the profile's heaviest function for @item, whose time the sentence calls @what. */
static void say_code(const struct draft *draft, enum budget_item item, const char *what)
{
	struct suspect code = suspect(draft, item, CLUE_CODE);
	char name[FUNCTION_LENGTH + 1];

	if (code.name)
		say(draft, " %.0f%% of %s was %s the function %s.", code.percent, what,
		    item == ITEM_USER ? "in" : "under",
		    shorten_function(name, FUNCTION_LENGTH, code.name));
}

static const char *const sleep_places[ITEMS] = {
	[ITEM_LOCK] = "on locks",
	[ITEM_DISK] = "on the disk",
	[ITEM_FAULT] = "on page faults",
	[ITEM_IO] = "on sockets or pipes",
};

static void say_hung_on(const struct draft *draft, enum budget_item item)
{
	struct clues processes = evidence_clues(draft->evidence, item, CLUE_HUNG);
	const char *call = suspect(draft, item, CLUE_HUNG_CALL).name;
	const char *object = suspect(draft, item, CLUE_HUNG_OBJECT).name;

	if (!processes.name)
		return;
	say(draft, "%s%s has %llu %s been blocked %s for at least %s", *draft->text ? " " : "",
	    processes.name, processes.name_count,
	    processes.name_count == 1 ? "thread that has" : "threads that have", sleep_places[item],
	    LENGTH(processes.name_least_ns));
	if (call)
		say(draft, ", in %s", call);
	if (object)
		say(draft, " on %s", object);
	say(draft, ".");
	if (processes.count > processes.name_count)
		say(draft, " Other processes have %llu more.",
		    processes.count - processes.name_count);
	say_code(draft, item, "such sleep");
}

/* Locks come last, because a thread that is blocked on something else may be holding them. */
static void say_hung(const struct draft *draft)
{
	say_hung_on(draft, ITEM_DISK);
	say_hung_on(draft, ITEM_FAULT);
	say_hung_on(draft, ITEM_IO);
	say_hung_on(draft, ITEM_LOCK);
}

static void say_stopped(const struct draft *draft)
{
	say(draft, "A signal, a debugger or the freezer kept threads stopped for %s",
	    draft->weight);
	say_share(draft);
}

static void say_throttled(const struct draft *draft)
{
	say(draft, "A cgroup's CPU quota throttled the threads for %s", draft->weight);
	say_share(draft);
	say(draft, " Raise the quota, or use less CPU.");
	say_code(draft, ITEM_USER, "the user time");
}

static void say_cpu_contention(const struct draft *draft)
{
	struct suspect holder = suspect(draft, ITEM_WAIT, CLUE_PEER);

	say(draft, "Threads waited %s for a CPU%s", draft->weight,
	    draft->evidence->knows_quotas ? "" : ", or for CPU quota");
	say_share(draft);
	if (holder.name)
		say(draft, " %s held the CPU for %.0f%% of that.", holder.name, holder.percent);
}

static void say_steal(const struct draft *draft)
{
	say(draft, "The hypervisor took %s from running threads", draft->weight);
	say_share(draft);
}

static void say_interrupts(const struct draft *draft)
{
	static const char *const names[INTERRUPT_KINDS] = { "softirqs", "device handlers",
							    "timers" };
	enum interrupt_kind most = draft->finding->interrupt;

	say(draft, "Interrupts took %s from running threads, %s of it in %s", draft->weight,
	    LENGTH(draft->evidence->interrupt_ns[most]), names[most]);
	say_share(draft);
}

static void say_page_faults(const struct draft *draft)
{
	u64 minor = draft->evidence->minor_faults, major = draft->evidence->major_faults;

	if (draft->finding->item == ITEM_FAULT)
		say(draft, "Threads slept %s in page faults, and took %llu major faults",
		    draft->weight, major);
	else
		say(draft, "Threads took %llu page faults, and ran for %s in the kernel",
		    minor + major, draft->weight);
	say_share(draft);
	say_code(draft, draft->finding->item, "it");
}

static void say_slept(const struct draft *draft, enum budget_item item)
{
	struct suspect call = suspect(draft, item, CLUE_CALL);
	struct suspect object = suspect(draft, item, CLUE_OBJECT);
	struct suspect waker = suspect(draft, item, CLUE_PEER);

	say(draft, "Threads slept %s %s", draft->weight, sleep_places[item]);
	if (call.name)
		say(draft, ", %s in %s", call.is_nearly_all ? "nearly all" : "mostly", call.name);
	say_share(draft);
	if (object.name)
		say(draft, " %.0f%% of that was on %s.", object.percent, object.name);
	if (waker.name && item != ITEM_DISK)
		say(draft, " %s ended %.0f%% of it.", waker.name, waker.percent);
	say_code(draft, item, "the sleep");
}

static void say_lock(const struct draft *draft)
{
	say_slept(draft, ITEM_LOCK);
}

static void say_disk(const struct draft *draft)
{
	say_slept(draft, ITEM_DISK);
}

static void say_io(const struct draft *draft)
{
	say_slept(draft, ITEM_IO);
	if (!call_sends(evidence_clues(draft->evidence, ITEM_IO, CLUE_CALL).name))
		say(draft, " If their work arrives that way, they were only waiting for it.");
}

static void say_spawns(const struct draft *draft)
{
	const struct evidence *evidence = draft->evidence;
	u64 spawns = evidence->new_processes + evidence->new_threads;

	say(draft, "The target started %llu %s, %.0f a second.", spawns,
	    !evidence->new_threads   ? "processes" :
	    !evidence->new_processes ? "threads" :
				       "processes and threads",
	    (double)spawns * NS_PER_S / (double)max_u64(evidence->timeframe_ns, 1));
	say(draft, " Threads ran for %s, only %s for each start", draft->weight,
	    LENGTH(draft->finding->ns / spawns));
	say_share(draft);
}

static void say_ran(const struct draft *draft, enum budget_item item, const char *where)
{
	say(draft, "Threads ran for %s in %s, enough to fill %.1f CPUs", draft->weight, where,
	    percent_of(draft->finding->ns, draft->evidence->timeframe_ns) / 100);
	say_share(draft);
	say_code(draft, item, "it");
}

static void say_cpu_user(const struct draft *draft)
{
	say_ran(draft, ITEM_USER, "their own code");
}

static void say_cpu_system(const struct draft *draft)
{
	say_ran(draft, ITEM_SYSTEM, "the kernel");
}

static void say_slow_calls(const struct draft *draft)
{
	const struct slow_calls *slow = &draft->evidence->slow;
	enum call_part part = draft->finding->part;
	bool one = slow->count == 1;

	if (slow->are_chains)
		say(draft, "The %llu slow chain%s", slow->count, one ? "" : "s");
	else
		say(draft, "The %llu slow %s%s %s %s", slow->count,
		    slow->are_requests ? "request" : "call", one ? "" : "s",
		    slow->are_requests || slow->are_to_peer ? "to" : "of", slow->name);
	say(draft, " spent %.0f%% of %s %stime %s%s%s.",
	    percent_of(slow->part_ns[part], slow->extra_ns), one ? "its" : "their",
	    slow->other_count ? "extra " : "", part >= CALL_PART_ASLEEP ? "asleep" : "",
	    part > CALL_PART_ASLEEP ? " " : "", call_part_specs[part].phrase);
	say(draft, one ? " It took %s" : " They took %s on average",
	    LENGTH(mul_div(slow->total_ns, 1, slow->count)));
	if (slow->other_count)
		say(draft, ", against %s for the other %llu",
		    LENGTH(slow->other_ns / slow->other_count), slow->other_count);
	say(draft, ".");
}

#define RULE_SENTENCE(name) say_##name,

const char *word_finding(char out[FINDING_SIZE], const struct finding *finding,
			 const struct evidence *evidence)
{
	static void (*const sentences[])(const struct draft *) = { FOR_EACH_RULE(RULE_SENTENCE) };
	static const char *const parts[RULES] = {
		[RULE_stopped] = "stopped",
		[RULE_throttled] = "throttled",
		[RULE_cpu_contention] = "waiting",
		[RULE_lock] = "lock",
		[RULE_disk] = "disk",
		[RULE_io] = "io",
		[RULE_cpu_user] = "running",
		[RULE_cpu_system] = "running",
		[RULE_page_faults] = "fault",
	};
	struct draft draft = { evidence, finding, LENGTH(finding->ns), out };

	*out = '\0';
	sentences[finding->rule](&draft);
	if (parts[finding->rule])
		say_effect_on_requests(&draft, parts[finding->rule]);
	return out;
}

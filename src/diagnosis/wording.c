// SPDX-License-Identifier: MIT
#include "diagnosis/wording.h"

#include "diagnosis/advice.h"
#include "diagnosis/limit_wording.h"
#include "diagnosis/request_wording.h"
#include "diagnosis/rules.h"
#include "diagnosis/runtime_wording.h"
#include "diagnosis/sleep_evidence.h"
#include "diagnosis/stall_wording.h"

static struct suspect suspect(const struct draft *draft, enum budget_item item, enum clue_kind kind)
{
	return find_suspect(draft->evidence, draft->finding, item, kind);
}

static void say_kernel_place(const struct draft *draft)
{
	struct kernel_place place = main_kernel_wait(draft->evidence, draft->finding);

	if (place.wait)
		say(draft, " %.0f%% of the sleep was a wait for %s, as in %s.", place.percent,
		    kernel_wait_words(place.wait), place.function);
	else if (place.function)
		say(draft, " %.0f%% of the sleep was in the kernel function %s.", place.percent,
		    place.function);
}

static void say_serial(const struct draft *draft)
{
	const struct serial_step *steps = draft->evidence->serial.longest;
	size_t count = 0;

	while (count < NAMED_STEPS && steps[count].process)
		count++;
	say(draft,
	    "For %s, which is %.0f%% of its wall time, the command waited for one step at a time. The longest %s",
	    draft->weight, percent_of(draft->finding->ns, draft->evidence->timeframe_ns),
	    count == 1 ? "was" : "were");
	for (size_t i = 0; i < count; i++)
		say(draft, "%s %s (%s, %s)",
		    !i		  ? "" :
		    i + 1 < count ? "," :
				    " and",
		    steps[i].label, LENGTH(steps[i].ns), steps[i].slept ? "asleep" : "running");
	say(draft, ".");
}

static const char *const sleep_places[ITEMS] = {
	[ITEM_LOCK] = "on locks",	 [ITEM_DISK] = "on the disk",
	[ITEM_FAULT] = "on page faults", [ITEM_IO] = "on sockets or pipes",
	[ITEM_OTHER] = "in the kernel",
};

static void say_hung_on(const struct draft *draft, enum budget_item item)
{
	struct clues processes = clues_of(&draft->evidence->clues, item, CLUE_HUNG);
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
	if (draft->evidence->hung_ns[ITEM_LOCK])
		say_lock_holder(draft);
}

static void say_stopped(const struct draft *draft)
{
	say(draft, "A signal, a debugger or the freezer kept ");
	say_threads(draft, false);
	say(draft, " stopped for %s", draft->weight);
	say_share(draft);
}

static void say_cpu_contention(const struct draft *draft)
{
	struct suspect holder = suspect(draft, ITEM_WAIT, CLUE_PEER);

	say_threads(draft, true);
	say(draft, " waited %s for a CPU%s", draft->weight,
	    draft->evidence->knows_quotas ? "" : ", or for CPU quota");
	say_share(draft);
	if (holder.name)
		say(draft, " %s held the CPU for %.0f%% of that.", holder.name, holder.percent);
	if (!draft->evidence->knows_quotas)
		say_quota(draft);
	say_confinement(draft);
}

static void say_steal(const struct draft *draft)
{
	say(draft, "The hypervisor took %s of CPU time from ", draft->weight);
	say_threads(draft, false);
	say_share(draft);
}

static void say_interrupts(const struct draft *draft)
{
	static const char *const names[INTERRUPT_KINDS] = { "softirqs", "device handlers",
							    "timers" };
	enum interrupt_kind most = draft->finding->interrupt;

	say(draft, "Interrupts took %s from ", draft->weight);
	say_threads(draft, false);
	say(draft, ", %s of it in %s", LENGTH(draft->evidence->interrupt_ns[most]), names[most]);
	say_share(draft);
}

static void say_memory(const struct draft *draft)
{
	const u64 *ns = draft->evidence->budget.ns;

	say_threads(draft, true);
	say(draft, " were short of memory for %s, mostly %s", draft->weight,
	    ns[ITEM_RECLAIM] > ns[ITEM_MEMORY] ? "reclaiming or compacting it" : "asleep");
	say_share(draft);
	say_kernel_place(draft);
	say_code(draft, ns[ITEM_RECLAIM] > ns[ITEM_MEMORY] ? ITEM_SYSTEM : ITEM_MEMORY,
		 ns[ITEM_RECLAIM] > ns[ITEM_MEMORY] ? "the kernel's time" : "the sleep");
}

static void say_page_faults(const struct draft *draft)
{
	u64 minor = draft->evidence->minor_faults, major = draft->evidence->major_faults;

	say_threads(draft, true);
	if (draft->finding->item == ITEM_FAULT)
		say(draft, " slept %s in page faults, and took %llu major faults", draft->weight,
		    major);
	else
		say(draft, " took %llu page faults, and ran for %s in the kernel", minor + major,
		    draft->weight);
	say_share(draft);
	say_kernel_place(draft);
	say_code(draft, draft->finding->item, "it");
}

static void say_slept(const struct draft *draft, enum budget_item item)
{
	struct suspect call = suspect(draft, item, CLUE_CALL);

	say_threads(draft, true);
	say(draft, " slept %s %s", draft->weight, sleep_places[item]);
	if (call.name)
		say(draft, ", %s in %s", call.is_nearly_all ? "nearly all" : "mostly", call.name);
	say_share(draft);
	say_kernel_place(draft);
	say_sleep_details(draft, item);
}

static void say_lock(const struct draft *draft)
{
	if (!say_runtime_lock(draft))
		say_slept(draft, ITEM_LOCK);
}

static void say_disk(const struct draft *draft)
{
	say_slept(draft, ITEM_DISK);
}

static void say_io(const struct draft *draft)
{
	say_slept(draft, ITEM_IO);
	if (!call_sends(clues_of(&draft->evidence->clues, ITEM_IO, CLUE_CALL).name))
		say(draft, " If their work arrives that way, they were only waiting for it.");
}

static void say_kernel(const struct draft *draft)
{
	say_slept(draft, ITEM_OTHER);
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
	say(draft, " ");
	say_threads(draft, true);
	say(draft, " ran for %s, only %s for each start", draft->weight,
	    LENGTH(draft->finding->ns / spawns));
	say_share(draft);
}

/* A percentage of many threads' time hides that one of them can go no faster. */
static void say_saturation(const struct draft *draft)
{
	const struct evidence *evidence = draft->evidence;
	const struct member *member = saturated_member(evidence);

	if (draft->finding->bar != BAR_STUCK ||
	    members_named(&evidence->members, member->comm).budget.thread_ns <
		    evidence->timeframe_ns * 3 / 2)
		return;
	say(draft, " One thread%s%s%s of %s[%llu] was on a CPU for %.0f%% of the run.",
	    *member->busiest_comm ? " (" : "", member->busiest_comm,
	    *member->busiest_comm ? ")" : "", member->comm, member->pid,
	    percent_of(min_u64(member->busiest_ns, evidence->timeframe_ns),
		       evidence->timeframe_ns));
}

static void say_system_call(const struct draft *draft)
{
	struct suspect timed = suspect(draft, ITEM_SYSTEM, CLUE_CALL);
	struct suspect sampled = suspect(draft, ITEM_SYSTEM, CLUE_SAMPLED_CALL);

	if (timed.name)
		say(draft, " %.0f%% of the CPU time in system calls was in %llu calls of %s.",
		    timed.percent,
		    clues_of(&draft->evidence->clues, ITEM_SYSTEM, CLUE_CALL).name_count,
		    timed.name);
	else if (sampled.name)
		say(draft, " %.0f%% of it was in the system call %s.", sampled.percent,
		    sampled.name);
}

static void say_ran(const struct draft *draft, enum budget_item item, const char *where)
{
	say_threads(draft, true);
	say(draft, " ran for %s in %s, enough to fill %.1f CPUs", draft->weight, where,
	    percent_of(draft->finding->ns, draft->evidence->timeframe_ns) / 100);
	say_share(draft);
	say_code(draft, item, "it");
	if (item == ITEM_SYSTEM)
		say_system_call(draft);
	say_saturation(draft);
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
	const struct slow_calls *slow = &draft->evidence->slow.worst;
	enum call_part part = draft->finding->part;
	bool one = slow->count == 1;

	if (slow->are_chains)
		say(draft, "The %llu slow chain%s", slow->count, one ? "" : "s");
	else
		say(draft, "The %llu slow %s%s %s %s", slow->count,
		    slow->are_requests ? "request" : "call", one ? "" : "s",
		    slow->are_requests || slow->are_to_peer ? "to" : "of", slow->name);
	say(draft, " spent %.0f%% of %s %stime ", percent_of(slow->part_ns[part], slow->extra_ns),
	    one ? "its" : "their", slow->other_count ? "extra " : "");
	say_part(draft, part);
	say(draft, one ? ". It took %s" : ". They took %s on average",
	    LENGTH(mul_div(slow->total_ns, 1, slow->count)));
	if (slow->other_count)
		say(draft, ", against %s for the other %llu",
		    LENGTH(slow->other_ns / slow->other_count), slow->other_count);
	say(draft, ".");
}

#define RULE_SENTENCE(name) say_##name,

const char *word_finding(char out[FINDING_SIZE], const struct finding *finding,
			 const struct evidence *evidence, bool is_last)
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
		[RULE_memory] = "memory",
		[RULE_memory_limit] = "memory",
		[RULE_io_limit] = "disk",
		[RULE_kernel] = "other",
	};
	struct draft draft = { evidence, finding, finding_owner(finding, evidence),
			       LENGTH(finding->ns), out };

	*out = '\0';
	sentences[finding->rule](&draft);
	if (parts[finding->rule])
		say_effect_on_requests(&draft, parts[finding->rule]);
	say_unread_runtime(&draft);
	if (is_last || names_limit(finding, evidence))
		say(&draft, " %s", advice_for(finding, evidence));
	return out;
}

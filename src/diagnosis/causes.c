// SPDX-License-Identifier: MIT
#include "diagnosis/causes.h"

#include <stdarg.h>
#include <stdio.h>

#include "records/labels.h"
#include "util/duration.h"

/* A delay must be all of these: a twentieth of the run, and a tenth of the time not idle. */
#define LEAST_NS (20 * NS_PER_MS)
#define TIMEFRAME_PARTS 20
#define BUSY_PARTS 10
/* Running must keep a quarter of a CPU busy. It gives way to a delay of a quarter of its size. */
#define CPU_PARTS 4

#define MOST_NS_PER_FAULT (10 * NS_PER_US) /* of system time, for faults to explain that time */
#define MOST_NS_PER_SPAWN (5 * NS_PER_MS)  /* of on-CPU time, likewise */
#define LEAST_SPAWNS 20			   /* in the run, and in each second */
#define LEAST_ANSWERS 3			   /* fewer reads that end may have been waits for work */

#define CODE_PARTS 5 /* a function is named if it has a fifth of a finding's time */
#define LEAST_SAMPLES 20
#define FUNCTION_LENGTH 120

/* One rule's view of the run, and what it finds. A rule that finds nothing leaves `ns` at 0. */
struct inquiry {
	const struct evidence *evidence;
	const u64 *items;
	u64 busy_ns;
	struct finding *finding;
	char lengths[2][DURATION_SIZE];
};

PRINTF_LIKE(2, 3) static void say(const struct inquiry *inquiry, const char *format, ...)
{
	char *text = inquiry->finding->text;
	va_list args;

	va_start(args, format);
	vsnprintf(text + strlen(text), FINDING_SIZE - strlen(text), format, args);
	va_end(args);
}

/* Notes the finding's weight, and returns that in words. */
static const char *weigh(struct inquiry *inquiry, u64 ns)
{
	inquiry->finding->ns = ns;
	return duration_format(inquiry->lengths[0], ns);
}

static const char *length_of(struct inquiry *inquiry, u64 ns)
{
	return duration_format(inquiry->lengths[1], ns);
}

/* Ends a sentence with the finding's share. */
static void say_share(const struct inquiry *inquiry)
{
	say(inquiry, ": %.0f%% of the time that they were %s.",
	    percent_of(min_u64(inquiry->finding->ns, inquiry->busy_ns), inquiry->busy_ns),
	    inquiry->items[ITEM_ASLEEP] ? "not asleep" : "not idle");
}

static struct clues clues_of(const struct inquiry *inquiry, enum budget_item item,
			     enum clue_kind kind)
{
	return evidence_clues(inquiry->evidence, item, kind);
}

/*
 * Names the largest of @clues if it has half of the finding's time, which can be more than theirs:
 * a sleep that is still open has no waker. @format takes a name and a share.
 */
#define say_largest(inquiry, clues, format)                                                        \
	do {                                                                                       \
		u64 whole_ns = max_u64((clues).ns, (inquiry)->finding->ns);                        \
                                                                                                   \
		if ((clues).name && (clues).name_ns >= whole_ns / 2)                               \
			say(inquiry, format, (clues).name, percent_of((clues).name_ns, whole_ns)); \
	} while (0)

/* Names the profile's heaviest function for @item. @how joins the share to the name. */
static void say_code(const struct inquiry *inquiry, enum budget_item item, const char *what,
		     const char *how)
{
	struct clues code = clues_of(inquiry, item, CLUE_CODE);
	char name[FUNCTION_LENGTH + 1];

	if (code.name && code.count >= LEAST_SAMPLES && code.name_ns >= code.ns / CODE_PARTS)
		say(inquiry, " %.0f%% of %s was %s the function %s.",
		    percent_of(code.name_ns, code.ns), what, how,
		    shorten_function(name, FUNCTION_LENGTH, code.name));
}

static u64 interrupt_ns(const struct evidence *evidence)
{
	return evidence->softirq_ns + evidence->irq_ns + evidence->hrtimer_ns;
}

static u64 ran_ns(const struct inquiry *inquiry)
{
	return inquiry->items[ITEM_USER] + inquiry->items[ITEM_SYSTEM] + inquiry->items[ITEM_ONCPU];
}

/*
 * The interrupt time that the kernel left out of the threads' CPU clocks. With IRQ_TIME_ACCOUNTING
 * that is all of it, and otherwise none.
 */
static u64 unclocked_ns(const struct inquiry *inquiry)
{
	const struct evidence *evidence = inquiry->evidence;

	return evidence->clock_lacks_irqs ? min_u64(ran_ns(inquiry), interrupt_ns(evidence)) : 0;
}

/* The budget shares the unclocked time out between USER and SYS. This takes it off again. */
static u64 clocked_ns(const struct inquiry *inquiry, enum budget_item item)
{
	return mul_div(inquiry->items[item], ran_ns(inquiry) - unclocked_ns(inquiry),
		       ran_ns(inquiry));
}

/* A softirq that is on a thread's CPU clock counts as its system time. */
static u64 system_ns(const struct inquiry *inquiry)
{
	return sat_sub(clocked_ns(inquiry, ITEM_SYSTEM),
		       sat_sub(inquiry->evidence->softirq_ns, unclocked_ns(inquiry)));
}

static bool is_mostly_spawning(const struct inquiry *inquiry)
{
	const struct evidence *evidence = inquiry->evidence;
	u64 spawns = evidence->new_processes + evidence->new_threads;

	return spawns >= LEAST_SPAWNS * max_u64(evidence->timeframe_ns / NS_PER_S, 1) &&
	       ran_ns(inquiry) / spawns <= MOST_NS_PER_SPAWN;
}

static bool is_mostly_faulting(const struct inquiry *inquiry)
{
	u64 faults = inquiry->evidence->minor_faults + inquiry->evidence->major_faults;

	return !is_mostly_spawning(inquiry) && faults && system_ns(inquiry) &&
	       system_ns(inquiry) / faults <= MOST_NS_PER_FAULT;
}

static void find_throttled(struct inquiry *inquiry)
{
	say(inquiry, "A cgroup's CPU quota throttled the threads for %s",
	    weigh(inquiry, inquiry->items[ITEM_THROTTLED]));
	say_share(inquiry);
	say(inquiry, " Raise the quota, or use less CPU.");
	say_code(inquiry, ITEM_USER, "the user time", "in");
}

static void find_contention(struct inquiry *inquiry)
{
	struct clues holders = clues_of(inquiry, ITEM_WAIT, CLUE_PEER);

	say(inquiry, "Threads waited %s for a CPU%s", weigh(inquiry, inquiry->items[ITEM_WAIT]),
	    inquiry->evidence->knows_quotas ? "" : ", or for CPU quota");
	say_share(inquiry);
	say_largest(inquiry, holders, " %s held the CPU for %.0f%% of that.");
}

static void find_steal(struct inquiry *inquiry)
{
	say(inquiry, "The hypervisor took %s from running threads",
	    weigh(inquiry, inquiry->items[ITEM_STEAL]));
	say_share(inquiry);
}

static void find_interrupts(struct inquiry *inquiry)
{
	const struct evidence *evidence = inquiry->evidence;
	u64 most = max_u64(evidence->softirq_ns, max_u64(evidence->irq_ns, evidence->hrtimer_ns));
	bool soft = most == evidence->softirq_ns;

	say(inquiry, "Interrupts took %s from running threads, %s of it in %s",
	    weigh(inquiry, interrupt_ns(evidence)), length_of(inquiry, most),
	    soft		     ? "softirqs" :
	    most == evidence->irq_ns ? "device handlers" :
				       "timers");
	say_share(inquiry);
	inquiry->finding->command =
		soft ? "watch -d cat /proc/softirqs" : "watch -d cat /proc/interrupts";
}

static void say_ran(struct inquiry *inquiry, u64 ns, const char *where)
{
	say(inquiry, "Threads ran for %s in %s, enough to fill %.1f CPUs", weigh(inquiry, ns),
	    where, percent_of(ns, inquiry->evidence->timeframe_ns) / 100);
	say_share(inquiry);
}

static void find_user(struct inquiry *inquiry)
{
	if (is_mostly_spawning(inquiry))
		return;
	say_ran(inquiry, clocked_ns(inquiry, ITEM_USER), "their own code");
	say_code(inquiry, ITEM_USER, "it", "in");
}

static void find_system(struct inquiry *inquiry)
{
	if (is_mostly_spawning(inquiry) || is_mostly_faulting(inquiry))
		return;
	say_ran(inquiry, system_ns(inquiry), "the kernel");
	say_code(inquiry, ITEM_SYSTEM, "it", "under");
}

static u64 unhung_ns(const struct inquiry *inquiry, enum budget_item item)
{
	return sat_sub(inquiry->items[item], inquiry->evidence->hung_ns[item]);
}

static void find_faults(struct inquiry *inquiry)
{
	const struct evidence *evidence = inquiry->evidence;
	u64 slept_ns = unhung_ns(inquiry, ITEM_FAULT);
	u64 kernel_ns = is_mostly_faulting(inquiry) ? system_ns(inquiry) : 0;

	if (slept_ns >= kernel_ns) {
		say(inquiry, "Threads slept %s in page faults, and took %llu major faults",
		    weigh(inquiry, slept_ns), evidence->major_faults);
		inquiry->finding->options = "profile"; /* no system call causes these */
		inquiry->finding->command = "vmstat 1";
	} else {
		say(inquiry, "Threads took %llu page faults, and ran for %s in the kernel",
		    evidence->minor_faults + evidence->major_faults, weigh(inquiry, kernel_ns));
	}
	say_share(inquiry);
	say_code(inquiry, slept_ns >= kernel_ns ? ITEM_FAULT : ITEM_SYSTEM, "it", "under");
}

/* What sleeps of @item are on, in a sentence. */
static const char *place_of(enum budget_item item)
{
	return item == ITEM_LOCK  ? "on locks" :
	       item == ITEM_DISK  ? "on the disk" :
	       item == ITEM_FAULT ? "on page faults" :
				    "on sockets or pipes";
}

static void say_slept(struct inquiry *inquiry, enum budget_item item, u64 ns)
{
	struct clues calls = clues_of(inquiry, item, CLUE_CALL);
	struct clues objects = clues_of(inquiry, item, CLUE_OBJECT);
	struct clues wakers = clues_of(inquiry, item, CLUE_PEER);
	double share = percent_of(calls.name_ns, calls.ns);

	say(inquiry, "Threads slept %s %s", weigh(inquiry, ns), place_of(item));
	if (calls.name && share >= 50)
		say(inquiry, ", %s in %s", share >= 90 ? "nearly all" : "mostly", calls.name);
	say_share(inquiry);
	say_largest(inquiry, objects, " %2$.0f%% of that was on %1$s.");
	if (item != ITEM_DISK)
		say_largest(inquiry, wakers, " %s ended %.0f%% of it.");
	say_code(inquiry, item, "the sleep", "under");
}

static void find_lock(struct inquiry *inquiry)
{
	say_slept(inquiry, ITEM_LOCK, unhung_ns(inquiry, ITEM_LOCK));
}

static void find_disk(struct inquiry *inquiry)
{
	say_slept(inquiry, ITEM_DISK, unhung_ns(inquiry, ITEM_DISK));
}

static void find_io(struct inquiry *inquiry)
{
	struct clues calls = clues_of(inquiry, ITEM_IO, CLUE_CALL);
	bool reads = calls.name && !call_sends(calls.name);

	if (!calls.name || (reads && calls.name_count < LEAST_ANSWERS))
		return;
	say_slept(inquiry, ITEM_IO, calls.ns);
	if (reads)
		say(inquiry, " If their work arrives that way, they were only waiting for it.");
}

static void find_spawns(struct inquiry *inquiry)
{
	const struct evidence *evidence = inquiry->evidence;
	u64 spawns = evidence->new_processes + evidence->new_threads;

	if (!is_mostly_spawning(inquiry))
		return;
	say(inquiry, "The target started %llu %s, %.0f a second.", spawns,
	    !evidence->new_threads   ? "processes" :
	    !evidence->new_processes ? "threads" :
				       "processes and threads",
	    (double)spawns * NS_PER_S / (double)max_u64(evidence->timeframe_ns, 1));
	say(inquiry, " Threads ran for %s, only %s for each start", weigh(inquiry, ran_ns(inquiry)),
	    length_of(inquiry, ran_ns(inquiry) / spawns));
	say_share(inquiry);
}

static void say_hung(struct inquiry *inquiry, enum budget_item item)
{
	struct clues processes = clues_of(inquiry, item, CLUE_HUNG);
	struct clues calls = clues_of(inquiry, item, CLUE_HUNG_CALL);
	struct clues objects = clues_of(inquiry, item, CLUE_HUNG_OBJECT);

	if (!processes.name)
		return;
	say(inquiry, "%s%s has %llu thread%s been blocked %s for at least %s",
	    *inquiry->finding->text ? " " : "", processes.name, processes.name_count,
	    processes.name_count == 1 ? " that has" : "s that have", place_of(item),
	    length_of(inquiry, processes.name_least_ns));
	if (calls.name && calls.name_count == calls.count)
		say(inquiry, ", in %s", calls.name);
	if (objects.name && objects.name_count == objects.count)
		say(inquiry, " on %s", objects.name);
	say(inquiry, ".");
	if (processes.count > processes.name_count)
		say(inquiry, " Other processes have %llu more.",
		    processes.count - processes.name_count);
	say_code(inquiry, item, "such sleep", "under");
	inquiry->finding->ns += inquiry->evidence->hung_ns[item];
}

/* Locks come last, because a thread that is blocked on something else may be holding them. */
static void find_hung(struct inquiry *inquiry)
{
	say_hung(inquiry, ITEM_DISK);
	say_hung(inquiry, ITEM_FAULT);
	say_hung(inquiry, ITEM_IO);
	say_hung(inquiry, ITEM_LOCK);
}

static void find_stopped(struct inquiry *inquiry)
{
	say(inquiry, "A signal, a debugger or the freezer kept threads stopped for %s",
	    weigh(inquiry, inquiry->items[ITEM_STOPPED]));
	say_share(inquiry);
}

enum bar {
	BAR_NONE,    /* its rule has a bar of its own */
	BAR_DELAY,   /* it must be a large enough part of both the run and the time not idle */
	BAR_RUNNING, /* it is what a program is for, so it needs more */
	BAR_STUCK,   /* it counts however busy the other threads are */
};

static const struct rule {
	const char *cause;
	void (*find)(struct inquiry *inquiry);
	enum bar bar;
	const char *options;
	const char *command;
} rules[] = {
	{ "hung", find_hung, BAR_NONE, "wakers profile" },
	{ "stopped", find_stopped, BAR_STUCK },
	{ "throttled", find_throttled, BAR_DELAY, "profile threads" },
	{ "cpu_contention", find_contention, BAR_DELAY, "blame" },
	{ "steal", find_steal, BAR_DELAY, .command = "vmstat 1" },
	{ "interrupts", find_interrupts, BAR_DELAY },
	{ "page_faults", find_faults, BAR_DELAY, "profile syscalls" },
	{ "lock", find_lock, BAR_DELAY, "wakers profile" },
	{ "disk", find_disk, BAR_DELAY, "wakers profile" },
	{ "io", find_io, BAR_DELAY, "wakers profile" },
	{ "spawns", find_spawns, BAR_DELAY, "tree" },
	{ "cpu_user", find_user, BAR_RUNNING, "profile threads" },
	{ "cpu_system", find_system, BAR_RUNNING, "profile syscalls" },
};

/* @delay_ns is the weight of the largest finding that is not about running. */
static bool clears(const struct inquiry *inquiry, enum bar bar, u64 delay_ns)
{
	u64 ns = inquiry->finding->ns, timeframe_ns = inquiry->evidence->timeframe_ns;

	if (ns < LEAST_NS || (bar != BAR_NONE && ns < timeframe_ns / TIMEFRAME_PARTS))
		return false;
	if (bar == BAR_NONE || bar == BAR_STUCK)
		return true;
	if (ns < inquiry->busy_ns / BUSY_PARTS)
		return false;
	return bar == BAR_DELAY ||
	       (ns >= timeframe_ns / CPU_PARTS && (ns <= delay_ns || delay_ns < ns / CPU_PARTS));
}

/* Inserts @finding in order, and returns the new count. */
static size_t rank(struct finding findings[MAX_FINDINGS], size_t count,
		   const struct finding *finding)
{
	size_t at = count;

	for (; at && findings[at - 1].ns < finding->ns; at--)
		if (at < MAX_FINDINGS)
			findings[at] = findings[at - 1];
	if (at < MAX_FINDINGS)
		findings[at] = *finding;
	return min_u64(count + 1, MAX_FINDINGS);
}

size_t find_causes(const struct evidence *evidence, struct finding findings[MAX_FINDINGS])
{
	const u64 *items = evidence->budget.ns;
	u64 unanswered_ns = min_u64(evidence->unanswered_ns, items[ITEM_IO]), delay_ns = 0;
	size_t count = 0;

	for (const struct rule *rule = rules; rule < rules + ARRAY_SIZE(rules); rule++) {
		struct finding finding = { .cause = rule->cause,
					   .options = rule->options,
					   .command = rule->command };
		struct inquiry inquiry = { .evidence = evidence,
					   .items = items,
					   .busy_ns = budget_busy_ns(&evidence->budget) -
						      unanswered_ns,
					   .finding = &finding };

		rule->find(&inquiry);
		if (!evidence->budget.thread_ns || !clears(&inquiry, rule->bar, delay_ns))
			continue;
		if (rule->bar != BAR_RUNNING)
			delay_ns = max_u64(delay_ns, finding.ns);
		count = rank(findings, count, &finding);
	}
	return count;
}

size_t insist_on_finding(struct finding findings[MAX_FINDINGS], size_t count,
			 const struct finding *finding)
{
	return rank(findings, min_u64(count, MAX_FINDINGS - 1), finding);
}

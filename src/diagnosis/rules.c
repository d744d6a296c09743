// SPDX-License-Identifier: MIT
#include "diagnosis/rules.h"

#include "diagnosis/limit_rules.h"
#include "diagnosis/part_cause.h"
#include "diagnosis/request_rules.h"
#include "diagnosis/runtime_rules.h"
#include "diagnosis/sleep_evidence.h"
#include "diagnosis/sleep_rules.h"
#include "records/stall.h"
#include "util/duration.h"

#define MOST_NS_PER_FAULT (10 * NS_PER_US) /* of system time, for faults to explain that time */
#define MOST_NS_PER_SPAWN (5 * NS_PER_MS)  /* of on-CPU time, for spawns to explain that time */
#define LEAST_SPAWNS 20			   /* in all, and in each second */
#define LEAST_ANSWERS 3			   /* fewer reads that end may have been waits for work */

#define LEAST_SERIAL_NS (250 * NS_PER_MS) /* and a fifth of the run */
#define SERIAL_PARTS 5
#define IDLE_PARTS 10
#define SATURATED_PERCENT 80 /* of the run, that one thread was on a CPU */

#define CODE_PARTS 5 /* a function is a suspect if it has a fifth of its item's samples */
#define LEAST_SAMPLES 20
#define NEARLY_ALL_PERCENT 90

/* An item's time, without what find_hung() or a limit explains. */
static u64 item_ns(const struct evidence *evidence, enum budget_item item)
{
	return sat_sub(evidence->budget.ns[item],
		       max_u64(evidence->hung_ns[item], limited_ns(evidence, item)));
}

static struct finding weigh_item(const struct evidence *evidence, enum budget_item item,
				 unsigned int options)
{
	return (struct finding){ item_ns(evidence, item), options, .item = item,
				 .items = ITEM_BIT(item) };
}

static u64 ran_ns(const struct evidence *evidence)
{
	const u64 *ns = evidence->budget.ns;

	return ns[ITEM_USER] + ns[ITEM_SYSTEM] + ns[ITEM_RECLAIM] + ns[ITEM_ONCPU];
}

static u64 interrupt_ns(const struct evidence *evidence)
{
	const u64 *ns = evidence->interrupt_ns;

	return ns[INTERRUPT_SOFTIRQ] + ns[INTERRUPT_DEVICE] + ns[INTERRUPT_TIMER];
}

/*
 * The interrupt time that the kernel left out of the threads' CPU clocks. With IRQ_TIME_ACCOUNTING
 * that is all of it, and otherwise none.
 */
static u64 unclocked_ns(const struct evidence *evidence)
{
	return evidence->clock_lacks_irqs ? min_u64(ran_ns(evidence), interrupt_ns(evidence)) : 0;
}

/* The budget shares the unclocked time out between USER and SYS. This takes it off again. */
static u64 clocked_ns(const struct evidence *evidence, enum budget_item item)
{
	return mul_div(item_ns(evidence, item), ran_ns(evidence) - unclocked_ns(evidence),
		       ran_ns(evidence));
}

/* A softirq that is on a thread's CPU clock counts as its system time. This takes it off. */
static u64 system_ns(const struct evidence *evidence)
{
	return sat_sub(clocked_ns(evidence, ITEM_SYSTEM),
		       sat_sub(evidence->interrupt_ns[INTERRUPT_SOFTIRQ], unclocked_ns(evidence)));
}

static bool is_mostly_spawning(const struct evidence *evidence)
{
	u64 spawns = evidence->new_processes + evidence->new_threads;

	return spawns >= LEAST_SPAWNS * max_u64(evidence->timeframe_ns / NS_PER_S, 1) &&
	       ran_ns(evidence) / spawns <= MOST_NS_PER_SPAWN;
}

static bool is_mostly_faulting(const struct evidence *evidence)
{
	u64 faults = evidence->minor_faults + evidence->major_faults;

	return !is_mostly_spawning(evidence) && faults &&
	       system_ns(evidence) / faults <= MOST_NS_PER_FAULT;
}

const struct member *saturated_member(const struct evidence *evidence)
{
	const struct member *member = member_busiest(&evidence->members);

	return member && percent_of(member->busiest_ns, evidence->timeframe_ns) >=
				       SATURATED_PERCENT ?
		       member :
		       NULL;
}

/* Where no process has a second thread, their rows would say nothing new. */
static unsigned int try_threads(const struct evidence *evidence)
{
	const struct member *member;

	map_for_each(member, &evidence->members)
		if (member->budget.thread_ns > evidence->timeframe_ns + evidence->timeframe_ns / 10)
			return TRY_THREADS;
	return 0;
}

/* A script that does little but sleep again and again is keeping time, and is not held up. */
static bool keeps_time(const struct evidence *evidence)
{
	const struct serial_step *steps = evidence->serial.longest;

	for (size_t i = 0; i < NAMED_STEPS; i++)
		if (!steps[i].process || !steps[i].slept ||
		    strcmp(steps[i].process->comm.text, steps[0].process->comm.text) != 0)
			return false;
	return ran_ns(evidence) < evidence->timeframe_ns / IDLE_PARTS;
}

/* With one CPU, a step that runs loses nothing by running alone. */
static struct finding find_serial(const struct evidence *evidence)
{
	const struct serial_steps *serial = &evidence->serial;
	bool counts =
		serial->ns >= max_u64(LEAST_SERIAL_NS, evidence->timeframe_ns / SERIAL_PARTS) &&
		(evidence->cpus > 1 || serial->longest[0].slept) && !keeps_time(evidence);

	return (struct finding){ counts ? serial->ns : 0, TRY_TREE | TRY_ARGS, .bar = BAR_JUDGED,
				 .lead = LEADS_AS_SERIAL };
}

/* The run's totals can hide a stall, so it counts however small a part of them it is. */
static struct finding find_stall(const struct evidence *evidence)
{
	const struct stalls *stalls = &evidence->stalls;
	enum call_part part = stalls->count ? stall_largest_part(&stalls->longest).part : 0;

	return (struct finding){ stalls->ns, cause_of_part(part)->options | TRY_PROFILE,
				 .bar = BAR_JUDGED };
}

static struct finding find_hung(const struct evidence *evidence)
{
	u64 ns = 0;

	for (enum budget_item item = 0; item < ITEMS; item++)
		ns += evidence->hung_ns[item];
	return (struct finding){ ns, TRY_WAKERS | TRY_PROFILE, .bar = BAR_JUDGED,
				 .owned = OWNS_HUNG_TIME };
}

static struct finding find_stopped(const struct evidence *evidence)
{
	return (struct finding){ item_ns(evidence, ITEM_STOPPED), .bar = BAR_STUCK,
				 .items = ITEM_BIT(ITEM_STOPPED) };
}

static struct finding find_throttled(const struct evidence *evidence)
{
	return weigh_item(evidence, ITEM_THROTTLED, TRY_PROFILE | try_threads(evidence));
}

static struct finding find_cpu_contention(const struct evidence *evidence)
{
	return weigh_item(evidence, ITEM_WAIT, TRY_BLAME);
}

static struct finding find_steal(const struct evidence *evidence)
{
	return (struct finding){ item_ns(evidence, ITEM_STEAL), .command = "vmstat 1",
				 .items = ITEM_BIT(ITEM_STEAL) };
}

static struct finding find_interrupts(const struct evidence *evidence)
{
	enum interrupt_kind most = 0;

	for (enum interrupt_kind kind = 0; kind < INTERRUPT_KINDS; kind++)
		if (evidence->interrupt_ns[kind] > evidence->interrupt_ns[most])
			most = kind;
	return (struct finding){ interrupt_ns(evidence), .interrupt = most, .items = RUNNING_ITEMS,
				 .command = most == INTERRUPT_SOFTIRQ ?
						    "watch -d cat /proc/softirqs" :
						    "watch -d cat /proc/interrupts" };
}

static struct finding find_memory(const struct evidence *evidence)
{
	return (struct finding){ item_ns(evidence, ITEM_MEMORY) + item_ns(evidence, ITEM_RECLAIM),
				 TRY_PROFILE, "vmstat 1",
				 .items = ITEM_BIT(ITEM_MEMORY) | ITEM_BIT(ITEM_RECLAIM) };
}

static struct finding find_page_faults(const struct evidence *evidence)
{
	u64 slept_ns = item_ns(evidence, ITEM_FAULT);

	if (is_mostly_faulting(evidence) && system_ns(evidence) > slept_ns)
		return (struct finding){ system_ns(evidence), TRY_PROFILE | TRY_SYSCALLS,
					 .item = ITEM_SYSTEM, .items = ITEM_BIT(ITEM_SYSTEM) };
	/* No system call causes a sleep in a fault. */
	return (struct finding){ slept_ns, TRY_PROFILE, "vmstat 1", .item = ITEM_FAULT,
				 .items = ITEM_BIT(ITEM_FAULT) };
}

static struct finding find_lock(const struct evidence *evidence)
{
	static const unsigned int options[RUNTIME_LOCKS] = {
		[NO_RUNTIME_LOCK] = TRY_WAKERS | TRY_PROFILE,
		[RUNTIME_LOCK_GIL] = TRY_PROFILE,
		[RUNTIME_LOCK_LIGHTWEIGHT] = TRY_PROFILE,
	};

	return weigh_item(evidence, ITEM_LOCK, options[main_runtime_lock(evidence)]);
}

static struct finding find_disk(const struct evidence *evidence)
{
	return weigh_item(evidence, ITEM_DISK, TRY_WAKERS | TRY_PROFILE);
}

static struct finding find_io(const struct evidence *evidence)
{
	struct clues calls = clues_of(&evidence->clues, ITEM_IO, CLUE_CALL);
	bool counts = calls.name && (call_sends(calls.name) || calls.name_count >= LEAST_ANSWERS);

	return (struct finding){ counts ? calls.ns : 0, TRY_WAKERS | TRY_PROFILE,
				 .items = ITEM_BIT(ITEM_IO) };
}

static struct finding find_kernel(const struct evidence *evidence)
{
	return (struct finding){ evidence->kernel_ns, TRY_WAKERS | TRY_PROFILE, .item = ITEM_OTHER,
				 .items = ITEM_BIT(ITEM_OTHER) };
}

static struct finding find_spawns(const struct evidence *evidence)
{
	return (struct finding){ is_mostly_spawning(evidence) ? ran_ns(evidence) : 0, TRY_TREE,
				 .items = RUNNING_ITEMS };
}

/* A thread that fills a CPU is a limit, however many others are asleep or blocked beside it. */
static struct finding weigh_running(const struct evidence *evidence, enum budget_item item, u64 ns,
				    unsigned int options)
{
	const struct member *saturated = saturated_member(evidence);
	bool fills_cpu =
		saturated && min_u64(ns, saturated->budget.ns[item]) >= saturated->busiest_ns / 3;

	return (struct finding){ ns, options | TRY_PROFILE | try_threads(evidence),
				 .bar = fills_cpu ? BAR_STUCK : BAR_RUNNING, .item = item,
				 .items = ITEM_BIT(item) };
}

static struct finding find_cpu_user(const struct evidence *evidence)
{
	u64 ns = sat_sub(clocked_ns(evidence, ITEM_USER),
			 find_gc(evidence).ns ? gc_oncpu_ns(&evidence->runtimes) : 0);

	return weigh_running(evidence, ITEM_USER, is_mostly_spawning(evidence) ? 0 : ns, 0);
}

static struct finding find_cpu_system(const struct evidence *evidence)
{
	bool explained = is_mostly_spawning(evidence) || is_mostly_faulting(evidence);

	return weigh_running(evidence, ITEM_SYSTEM, explained ? 0 : system_ns(evidence),
			     TRY_SYSCALLS);
}

/* The cause is that of the part in which the slow calls spent the most extra time. */
static struct finding find_slow_calls(const struct evidence *evidence)
{
	const struct slow_calls *slow = &evidence->slow.worst;
	enum call_part part = largest_call_part(slow->part_ns);
	bool in_kernel = part == CALL_PART_RUNNING && slow->are_syscalls;
	const struct part_cause *cause = cause_of_part(part);

	/* Slow calls are not saved by process, so only a lone process is known to own them. */
	return (struct finding){
		slow->extra_ns, cause->options, .bar = BAR_ASKED,
		.part = part,	.items = ~0U,	.cause = in_kernel ? "cpu_system" : cause->cause
	};
}

typedef struct finding rule_function(const struct evidence *evidence);

#define RULE_FUNCTION(name) find_##name,
#define RULE_NAME(name) #name,

const char *rule_name(enum rule rule)
{
	static const char *const names[] = { FOR_EACH_RULE(RULE_NAME) };

	return names[rule];
}

struct finding apply_rule(enum rule rule, const struct evidence *evidence)
{
	static rule_function *const find[] = { FOR_EACH_RULE(RULE_FUNCTION) };
	struct finding finding = find[rule](evidence);

	finding.rule = rule;
	finding.cause = finding.cause ? finding.cause : rule_name(rule);
	return finding;
}

struct owner finding_owner(const struct finding *finding, const struct evidence *evidence)
{
	const struct record *stall = &evidence->stalls.longest;
	const struct lifetime *step = evidence->serial.longest[0].process;
	const struct service *service = finding->service;

	if (finding->rule == RULE_stall)
		return (struct owner){ record_number(stall, F_pid),
				       record_get(stall, F_comm)->text };
	if (finding->rule == RULE_serial)
		return (struct owner){ step->pid, step->comm.text };
	if (finding->bar == BAR_REQUESTS)
		return (struct owner){
			service->is_client ? members_named(&evidence->members, service->comm).pid :
					     record_number(&service->requests, F_pid),
			service->comm
		};
	return members_owner(&evidence->members, finding->owned, finding->items);
}

struct suspect find_suspect(const struct evidence *evidence, const struct finding *finding,
			    enum budget_item item, enum clue_kind kind)
{
	struct clues clues = clues_of(&evidence->clues, item, kind);
	bool stands_out;
	double percent;

	/* A finding can have more time than these clues: a sleep that is open has no waker yet. */
	if (kind == CLUE_PEER || kind == CLUE_OBJECT)
		clues.ns = max_u64(clues.ns, finding->ns);
	percent = percent_of(clues.name_ns, clues.ns);
	/* These clues are of all services and requests, so they may be mostly of others. */
	if (kind == CLUE_REQUEST_CODE && clues.ns > finding->ns + finding->ns / 2)
		stands_out = false;
	else if (kind == CLUE_CODE || kind == CLUE_REQUEST_CODE || kind == CLUE_PYTHON_CODE)
		stands_out = clues.count >= LEAST_SAMPLES && clues.name_ns >= clues.ns / CODE_PARTS;
	else if (kind == CLUE_HUNG_CALL || kind == CLUE_HUNG_OBJECT)
		stands_out = clues.name_count == clues.count;
	else
		stands_out = kind == CLUE_CALL ? percent >= 50 : clues.name_ns >= clues.ns / 2;
	return (struct suspect){ stands_out ? clues.name : NULL, percent,
				 percent >= NEARLY_ALL_PERCENT };
}

struct kernel_place main_kernel_wait(const struct evidence *evidence, const struct finding *finding)
{
	static const enum budget_item items[RULES] = {
		[RULE_memory] = ITEM_MEMORY,
		[RULE_page_faults] = ITEM_FAULT,
		[RULE_disk] = ITEM_DISK,
		[RULE_kernel] = ITEM_OTHER,
	};
	enum budget_item item = items[finding->rule];
	struct clues functions = clues_of(&evidence->clues, item, CLUE_WCHAN);
	enum kernel_wait wait = kernel_wait_in(functions.name);
	u64 wait_ns = evidence->kernel_wait_ns[item][wait];

	if (!(finding->items & ITEM_BIT(item)) || functions.ns < finding->ns / 2)
		return (struct kernel_place){ 0 };
	if (wait && wait_ns >= functions.ns / 2)
		return (struct kernel_place){ functions.name, wait,
					      percent_of(wait_ns, functions.ns) };
	return (struct kernel_place){ functions.name,
				      .percent = percent_of(functions.name_ns, functions.ns) };
}

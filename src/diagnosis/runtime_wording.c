// SPDX-License-Identifier: MIT
#include "diagnosis/runtime_wording.h"

#include "diagnosis/long_polls.h"
#include "diagnosis/request_wording.h"
#include "diagnosis/rules.h"
#include "diagnosis/runtime_rules.h"
#include "records/labels.h"
#include "util/text.h"

static void say_goroutines(const struct draft *draft)
{
	struct clues callers = clues_of(&draft->evidence->clues, ITEM_IDLE, CLUE_CODE);
	struct clues reasons = clues_of(&draft->evidence->clues, ITEM_IDLE, CLUE_WCHAN);
	char name[FUNCTION_LENGTH + 1];

	if (!callers.name || !reasons.name)
		return;
	say(draft,
	    "%s%.1f goroutines waited on average, %.0f%% of them on a %s. %.0f%% of the waiting was in the function %s.",
	    *draft->text ? " " : "", percent_of(callers.ns, draft->evidence->timeframe_ns) / 100,
	    percent_of(reasons.name_ns, reasons.ns), reasons.name,
	    percent_of(callers.name_ns, callers.ns),
	    shorten_function(name, FUNCTION_LENGTH, callers.name));
}

void say_parked(const struct draft *draft)
{
	const struct service *service = draft->finding->service;

	if (service && multiplexes(draft->evidence, service)) {
		say_share_of_requests(draft, service, draft->finding->ns, "");
		say(draft,
		    "inside its runtime while its threads were idle, as on a lock, a pool or a timer.");
		if (possible_polls_ns(service) > service->served_ns / 2)
			say(draft, " Long polls can look the same.");
	} else if (service) {
		say_share_of_requests(draft, service, draft->finding->ns, "");
		say(draft, "parked, as on a lock, a pool or a queue of the program's own.");
		say_code(draft, ITEM_PARKED, "that");
	}
	say_goroutines(draft);
}

void say_gc(const struct draft *draft)
{
	const struct evidence *evidence = draft->evidence;
	const struct runtime_evidence *runtimes = &evidence->runtimes;
	struct runtime_evidence paused = members_most_paused(&evidence->members);
	u64 ran_ns = budget_sum(&evidence->budget, RUNNING_ITEMS);

	say_threads(draft, true);
	say(draft,
	    " ran for %s in the garbage collector, which is %.0f%% of the target's CPU time.",
	    LENGTH(gc_oncpu_ns(runtimes)),
	    percent_of(min_u64(gc_oncpu_ns(runtimes), ran_ns), ran_ns));
	if (paused.collections)
		say(draft, " It paused %s %llu time%s, for %s in all: %.0f%% of the run.",
		    draft->owner.pid ? "the program" : "one process", paused.collections,
		    plural(paused.collections, "s"), LENGTH(paused.pause_ns),
		    percent_of(paused.pause_ns, evidence->timeframe_ns));
}

void say_lock_holder(const struct draft *draft)
{
	struct clues holders = clues_of(&draft->evidence->clues, ITEM_LOCK, CLUE_HOLDER);

	if (holders.name)
		say(draft, " The backend postgres[%s] held the lock for %.0f%% of that.",
		    holders.name, percent_of(holders.name_ns, holders.ns));
}

/* A thread runs Python's code only with the GIL, but an extension's may run without it. */
static void say_gil_holder(const struct draft *draft)
{
	struct suspect code =
		find_suspect(draft->evidence, draft->finding, ITEM_LOCK, CLUE_PYTHON_CODE);
	char name[FUNCTION_LENGTH + 1];

	if (code.name)
		say(draft, " Python spent %.0f%% of its running time in the function %s.",
		    code.percent, shorten_function(name, FUNCTION_LENGTH, code.name));
}

bool say_runtime_lock(const struct draft *draft)
{
	static const char *const locks[RUNTIME_LOCKS] = {
		[RUNTIME_LOCK_GIL] = "Python's GIL",
		[RUNTIME_LOCK_HEAVYWEIGHT] = "PostgreSQL's locks on rows or tables",
		[RUNTIME_LOCK_LIGHTWEIGHT] = "PostgreSQL's lightweight locks (LWLock)",
		[RUNTIME_LOCK_MONITOR] = "a Java monitor (synchronized)",
		[RUNTIME_LOCK_CONCURRENT] = "a lock of java.util.concurrent",
	};
	enum runtime_lock lock = main_runtime_lock(draft->evidence);

	if (!lock)
		return false;
	say_threads(draft, true);
	say(draft, " waited %s %s %s", draft->weight,
	    find_suspect(draft->evidence, draft->finding, ITEM_LOCK, CLUE_WCHAN).is_nearly_all ?
		    "for" :
		    "on locks, most of it for",
	    locks[lock]);
	say_share(draft);
	if (lock == RUNTIME_LOCK_GIL)
		say_gil_holder(draft);
	else if (lock == RUNTIME_LOCK_HEAVYWEIGHT)
		say_lock_holder(draft);
	else
		say_code(draft, ITEM_LOCK, "the wait");
	return true;
}

void say_unread_runtime(const struct draft *draft)
{
	const char *comm = draft->owner.comm ? draft->owner.comm : draft->owner.leader;
	struct member owner = members_named(&draft->evidence->members, comm ? comm : "");
	const char *runtime = owner.inside.unread;

	if (*runtime && draft->evidence->has_profile && draft->finding->options & TRY_PROFILE)
		say(draft, " procstat cannot read the functions of this %s: %s.", runtime,
		    text_starts(runtime, "java") ?
			    "start it with -XX:+PreserveFramePointer, and run jcmd PID Compiler.perfmap" :
		    text_starts(runtime, "node") ?
			    "start it with --perf-basic-prof" :
			    "use py-spy, or from 3.12 on start it with -X perf");
}

// SPDX-License-Identifier: MIT
#include "compare/rules.h"

#include "records/stack.h"
#include "util/text.h"

#define OWNED (RULE_BAD | RULE_BY_PROCESS)
#define LATENCY (RULE_BAD | RULE_PER_CALL)
#define PROBED (RULE_BAD | RULE_CHOSEN)

/* The costs are rough. They only give a count its place among the times. */
const struct rule compare_rules[] = {
	{ "budget", "oncpu_ns", OWNED },
	{ "budget", "user_ns", OWNED },
	{ "budget", "system_ns", OWNED },
	{ "budget", "wait_ns", OWNED },
	{ "budget", "throttled_ns", OWNED },
	{ "budget", "steal_ns", RULE_BY_PROCESS },
	{ "budget", "minor_faults", OWNED, .each_ns = 1000 },
	{ "budget", "major_faults", OWNED, .each_ns = 100000 },
	{ "cpu", "oncpu_ns", OWNED | RULE_STAND_IN },
	{ "cpu", "wait_ns", OWNED | RULE_STAND_IN },
	{ "cpu", "softirq_ns", RULE_BY_PROCESS },
	{ "cpu", "switches", RULE_BY_PROCESS, .each_ns = 1000 },
	{ "sleep", "sleep_ns", RULE_BAD },
	{ "blame", "wait_ns" },
	{ "syscall", "calls", 0, "oncpu_ns" },
	{ "syscall", "errors", RULE_BAD, .each_ns = 1000 },
	{ "syscall", "oncpu_ns", RULE_BAD },
	{ "syscall", "offcpu_ns", RULE_BAD | RULE_ASLEEP },
	{ "syscall", "mean_ns", LATENCY | RULE_ASLEEP },
	{ "syscall", "p99_ns", LATENCY | RULE_ASLEEP },
	{ "func", "calls", RULE_CHOSEN, "total_ns" },
	{ "func", "total_ns", PROBED },
	{ "func", "self_ns", PROBED },
	{ "func", "mean_ns", LATENCY },
	{ "func", "p99_ns", LATENCY },
	{ "chain", "completed", RULE_CHOSEN, "total_ns" },
	{ "chain", "abandoned", PROBED, "abandoned_ns" },
	{ "chain", "mean_ns", LATENCY },
	{ "chain", "p99_ns", LATENCY },
	{ "stage", "mean_ns", LATENCY },
	{ "stage", "p99_ns", LATENCY },
	{ "count", "hits", 0, .each_ns = 1000 },
	{ "stack", "total_ns", RULE_BAD },
};

const size_t compare_rule_count = ARRAY_SIZE(compare_rules);

/* Running time goes to a stack's last function, and any other to its caller. */
static const char *name_stack(char out[FIGURE_NAME_SIZE], const struct record *record)
{
	struct stack_path path;

	stack_path_of(&path, record, 0);
	if (stack_is_running(record))
		return text_format(out, FIGURE_NAME_SIZE, "%s%s", path.frames[path.count - 1].name,
				   path.frames[path.count - 1].in_kernel ? " [k]" : "");
	return text_format(out, FIGURE_NAME_SIZE, "%s (%s)",
			   record_has(record, "caller") ? record_text(record, "caller") :
							  NO_STACK_NAME,
			   path.activity);
}

const char *rule_name_of(char out[FIGURE_NAME_SIZE], const struct record *record)
{
	const struct value *steps = record_get(record, "steps");
	const char *abi = record_text(record, "abi");
	const char *field = record_is(record, "blame") ? "by_comm" :
			    record_is(record, "count") ? "probe" :
			    record_has(record, "name") ? "name" :
							 "comm";

	if (record_is(record, "stack"))
		return name_stack(out, record);
	if (record_is(record, "stage"))
		return text_format(out, FIGURE_NAME_SIZE, "%s -> %s", record_text(record, "from"),
				   record_text(record, "to"));
	if (steps->number)
		return text_format(out, FIGURE_NAME_SIZE, "%s -> %s", steps->texts[0],
				   steps->texts[steps->number - 1]);
	if (text_lists("i386 x32 arm", abi, strlen(abi)))
		return text_format(out, FIGURE_NAME_SIZE, "%s:%s", abi, record_text(record, field));
	return text_format(out, FIGURE_NAME_SIZE, "%s", record_text(record, field));
}

// SPDX-License-Identifier: MIT
#include "compare/rules.h"

#include "records/stack.h"
#include "util/text.h"

#define OWNED (RULE_BAD | RULE_BY_PROCESS)
#define LATENCY (RULE_BAD | RULE_PER_CALL)
#define PROBED (RULE_BAD | RULE_CHOSEN)

/* The costs are rough. They only give a count its place among the times. */
const struct rule compare_rules[] = {
	{ T_budget, F_oncpu_ns, OWNED },
	{ T_budget, F_user_ns, OWNED },
	{ T_budget, F_system_ns, OWNED },
	{ T_budget, F_wait_ns, OWNED },
	{ T_budget, F_throttled_ns, OWNED },
	{ T_budget, F_steal_ns, RULE_BY_PROCESS },
	{ T_budget, F_minor_faults, OWNED, .each_ns = 1000 },
	{ T_budget, F_major_faults, OWNED, .each_ns = 100000 },
	{ T_cpu, F_oncpu_ns, OWNED | RULE_STAND_IN },
	{ T_cpu, F_wait_ns, OWNED | RULE_STAND_IN },
	{ T_cpu, F_softirq_ns, RULE_BY_PROCESS },
	{ T_cpu, F_switches, RULE_BY_PROCESS, .each_ns = 1000 },
	{ T_sleep, F_sleep_ns, RULE_BAD },
	{ T_blame, F_wait_ns },
	{ T_syscall, F_calls, 0, F_oncpu_ns },
	{ T_syscall, F_errors, RULE_BAD, .each_ns = 1000 },
	{ T_syscall, F_oncpu_ns, RULE_BAD },
	{ T_syscall, F_offcpu_ns, RULE_BAD | RULE_ASLEEP },
	{ T_syscall, F_mean_ns, LATENCY | RULE_ASLEEP },
	{ T_syscall, F_p99_ns, LATENCY | RULE_ASLEEP },
	{ T_func, F_calls, RULE_CHOSEN, F_total_ns },
	{ T_func, F_total_ns, PROBED },
	{ T_func, F_self_ns, PROBED },
	{ T_func, F_mean_ns, LATENCY },
	{ T_func, F_p99_ns, LATENCY },
	{ T_chain, F_completed, RULE_CHOSEN, F_total_ns },
	{ T_chain, F_abandoned, PROBED, F_abandoned_ns },
	{ T_chain, F_mean_ns, LATENCY },
	{ T_chain, F_p99_ns, LATENCY },
	{ T_stage, F_mean_ns, LATENCY },
	{ T_stage, F_p99_ns, LATENCY },
	{ T_count, F_hits, 0, .each_ns = 1000 },
	{ T_stack, F_total_ns, RULE_BAD },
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
			   record_has(record, F_caller) ? record_text(record, F_caller) :
							  NO_STACK_NAME,
			   path.activity);
}

/* The first of these that a record has gives it its name. */
static const enum field_id naming_fields[] = { F_by_comm, F_probe, F_name, F_comm };

const char *rule_name_of(char out[FIGURE_NAME_SIZE], const struct record *record)
{
	const struct value *steps = record_find(record, F_steps);
	const char *abi = record_find(record, F_abi)->text;
	const char *name = NULL;

	if (record_is(record, T_stack))
		return name_stack(out, record);
	if (record_is(record, T_stage))
		return text_format(out, FIGURE_NAME_SIZE, "%s -> %s", record_text(record, F_from),
				   record_text(record, F_to));
	if (steps->number)
		return text_format(out, FIGURE_NAME_SIZE, "%s -> %s", steps->texts[0],
				   steps->texts[steps->number - 1]);
	for (size_t i = 0; !name && i < ARRAY_SIZE(naming_fields); i++)
		if (record_find(record, naming_fields[i])->state != VALUE_ABSENT)
			name = record_text(record, naming_fields[i]);
	if (abi && text_lists("i386 x32 arm", abi, strlen(abi)))
		return text_format(out, FIGURE_NAME_SIZE, "%s:%s", abi, name ? name : "-");
	return text_format(out, FIGURE_NAME_SIZE, "%s", name ? name : "-");
}

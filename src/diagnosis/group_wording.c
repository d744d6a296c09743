// SPDX-License-Identifier: MIT
#include "diagnosis/group_wording.h"

#include "diagnosis/limit_wording.h"
#include "diagnosis/request_wording.h"
#include "records/labels.h"
#include "util/command_line.h"
#include "util/text.h"

#define BYTES(amount) bytes_format((char[DURATION_SIZE]){ 0 }, amount)

static void say_group(const struct draft *draft, const struct group_facts *group)
{
	if (group->kind == GROUP_CONTAINER || group->kind == GROUP_POD)
		say(draft, "%s %s ", *draft->text && !text_ends(draft->text, ". ") ? "the" : "The",
		    group_kind_names[group->kind]);
	say(draft, "%s", group->kind == GROUP_KERNEL ? "the kernel's threads" : group->name);
}

/* "backup.service made 92% of the disk traffic, 80M a second" */
static void say_use(const struct draft *draft, const struct group_finding *finding)
{
	const struct group_facts *user = finding->culprit;

	if (user == finding->victim)
		say(draft, "it");
	else
		say_group(draft, user);
	if (finding->rule == RULE_disk)
		say(draft, " made %.0f%% of the disk traffic, %s a second",
		    finding->culprit_percent,
		    BYTES(mul_div(user->traffic_bytes, NS_PER_S, draft->evidence->timeframe_ns)));
	else if (finding->rule == RULE_memory)
		say(draft, " had the most, %s", BYTES(user->rss_bytes));
	else
		say(draft, " had %.0f%% of the time on a CPU", finding->culprit_percent);
}

static void say_culprit(const struct draft *draft, const struct group_finding *finding)
{
	if (!finding->is_blamed) {
		say(draft, ", while ");
		say_use(draft, finding);
		return;
	}
	if (finding->culprit_percent >= 50)
		say(draft, ", mostly behind ");
	else
		say(draft, ", %.0f%% of that behind ", finding->culprit_percent);
	if (finding->culprit == finding->victim)
		say(draft, "its own threads");
	else
		say_group(draft, finding->culprit);
}

static void say_others(const struct draft *draft, const struct group_finding *finding)
{
	say(draft, " ");
	say_group(draft, finding->other);
	if (finding->other_count > 1)
		say(draft, " and %zu more", finding->other_count - 1);
	say(draft, " waited too.");
}

static void say_spare(const struct draft *draft, const struct group_finding *finding)
{
	const struct machine *machine = &draft->evidence->groups.machine;

	if (finding->rule == RULE_memory)
		say(draft, " The machine had %s available, so look for a limit on its cgroup.",
		    BYTES(machine->available_bytes));
	else if (finding->rule == RULE_cpu_contention)
		say(draft, " The machine's CPUs were %.0f%% idle.", 100 - machine->cpu_percent);
}

static void say_victim(const struct draft *draft, const struct group_finding *finding)
{
	static const char *const causes[RULES][2] = {
		[RULE_cpu_contention] = { "waited", "for a CPU" },
		[RULE_disk] = { "waited", "for a disk" },
		[RULE_memory] = { "waited", "for memory" },
		[RULE_throttled] = { "lost", "to a CPU quota" },
		[RULE_memory_limit] = { "lost", "to a memory limit" },
		[RULE_io_limit] = { "lost", "to an I/O limit" },
	};
	const struct group_facts *victim = finding->victim;

	say_group(draft, victim);
	say(draft, " %s %.0f%% of its busy time %s", causes[finding->rule][0],
	    percent_of(finding->ns, group_busy_ns(victim)), causes[finding->rule][1]);
	if (finding->culprit)
		say_culprit(draft, finding);
	say(draft, ".");
	if (finding->other_count)
		say_others(draft, finding);
	if (finding->limit.type)
		say_limit(draft, &finding->limit);
	if (finding->is_spare)
		say_spare(draft, finding);
	if (victim->requests) {
		say(draft, " ");
		say_group(draft, victim);
		say(draft, "'s requests took %s on average.",
		    LENGTH(victim->request_ns / victim->requests));
	}
}

static void say_shortage(const struct draft *draft, const struct group_finding *finding)
{
	const struct machine *machine = &draft->evidence->groups.machine;

	if (finding->rule == RULE_steal) {
		say(draft, "The hypervisor took %s of CPU time from the machine.", draft->weight);
		return;
	}
	if (finding->rule == RULE_cpu_contention)
		say(draft, "The machine is out of CPU time: its CPUs were %.0f%% busy",
		    machine->cpu_percent);
	else if (finding->rule == RULE_disk)
		say(draft, "The machine's disk %s was %.0f%% busy", machine->disk,
		    machine->disk_percent);
	else
		say(draft, "The machine is out of memory: as little as %s of %s was available",
		    BYTES(machine->available_bytes), BYTES(machine->memory_bytes));
	say(draft, ", and threads waited %s in all.", draft->weight);
	if (!finding->culprit)
		return;
	say(draft, " ");
	say_use(draft, finding);
	say(draft, ".");
}

const char *word_group_finding(char out[FINDING_SIZE], const struct group_finding *finding,
			       const struct evidence *evidence)
{
	struct draft draft = { evidence, &(struct finding){ .service = finding->service },
			       .weight = LENGTH(finding->ns), .text = out };

	*out = '\0';
	if (finding->rule == RULE_queue) {
		say(&draft, "In ");
		say_group(&draft, finding->victim);
		say(&draft, ", ");
		say_queue(&draft);
	} else if (finding->victim) {
		say_victim(&draft, finding);
	} else {
		say_shortage(&draft, finding);
	}
	return out;
}

int group_command(const struct group_facts *group, char **command)
{
	char name[GROUP_NAME_SIZE];

	*command = NULL;
	if (!group || (!group->cgroup && group->kind != GROUP_COMMAND))
		return 0;
	/* A name that begins with a dash would be an option. See also group_named(). */
	text_format(name, sizeof(name), "%s%.*s", *group->name == '-' ? "\\x2d" : "",
		    (int)(strlen(group->name) -
			  (text_ends(group->name, " (command)") ? strlen(" (command)") : 0) -
			  (*group->name == '-')),
		    group->name + (*group->name == '-'));
	*command = group->cgroup ?
			   command_line_quote(
				   (const char *[]){ "procstat", "--cgroup", group->cgroup }, 3) :
			   command_line_quote((const char *[]){ "procstat", name }, 2);
	return *command ? 0 : -ENOMEM;
}
